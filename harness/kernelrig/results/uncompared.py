"""What a run was meant to test and did not, so that no run passes by leaving it out."""

from collections.abc import Callable, Collection, Iterator

from kernelrig.results.record import TargetRecord
from kernelrig.results.tally import Tally
from kernelrig.targets.target import BaseTarget


def is_users_kernel(record: TargetRecord, op: str, missing: str | None) -> bool:
    """Whether a case of `op` was meant for a kernel of the user's, even one left unlinked.

    `missing` is why the case was skipped. A library brings every operator, so there `lacks` is how
    one says that some are not under test.
    """
    is_theirs = op in record.own or op in record.provenance.get("kernels", ())
    return is_theirs and (record.engine == "builtin" or missing != "lacks")


def uncompared(
    target: BaseTarget,
    record: TargetRecord,
    tally: Tally,
    named: Collection[str],
    another_shard_compares: Callable[[str], bool] | None,
) -> Iterator[str]:
    """A complaint for each operator that is named, required or the user's, if nothing of it was.

    A required operator that the run has no case of must at least be on the target. Only a shard
    gives `another_shard_compares`, which takes an operator and may run cases to find out.
    """
    is_shard = another_shard_compares is not None

    def is_elsewhere(op: str) -> bool:
        return another_shard_compares is not None and another_shard_compares(op)

    # Another shard may hold all of an operator's cases.
    demanded = [op for op in named or target.require if not is_shard or op in tally.by_op]
    skipped = ((op, why.missing) for why, ops in tally.skips.items() for op in ops)
    own = [op for op, missing in skipped if is_users_kernel(record, op, missing)]
    linked, compared = (*record.own, *record.stock), tally.compared_ops
    for op in dict.fromkeys((*demanded, *target.require, *own)):
        is_declared_absent = any(lack.op == op and lack.is_whole for lack in target.lacks)
        if op in compared or (op in tally.first_skips and is_elsewhere(op)):
            continue
        if op in tally.first_skips:
            yield f"nothing was compared for {op}: {tally.first_skips[op]}"
        elif op in target.require and (is_declared_absent or (linked and op not in linked)):
            yield f"nothing was compared for {op}: it is required, and the target lacks it"
        elif op in demanded:
            yield f"nothing was compared for {op}: the run has no case of it"
    if (
        not compared
        and not demanded
        and not any(map(is_elsewhere, (*record.own, *tally.first_skips)))
    ):
        why = next(iter(tally.first_skips.values()), "the run has no case")
        yield f"nothing was compared: {why}"
