"""What a run must have shown before a target passes. Every front asks here.

A failure is evidence against a kernel, but the lack of one is no evidence for it. So a target makes
claims, and each that its results do not bear out keeps it from passing.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from kernelrig.errors import RigError
from kernelrig.judge.verdict import UNCOMPARED
from kernelrig.outcome import Engine
from kernelrig.results.record import TargetRecord
from kernelrig.results.tally import Tally
from kernelrig.results.text import plural
from kernelrig.targets.target import BaseTarget

CODE_UNDER_TEST = "*"
"""Among the operators that claims are about: the user's kernels, or if there are none, any."""
_OPERATORS_OF_ONE_KERNEL = 2
"""As CONV_2D and DEPTHWISE_CONV_2D may be. One bug can spoil all the cases of so many."""


def own_kernels(
    engine: Engine, provenance: Mapping[str, Any], operators: Collection[str]
) -> dict[str, frozenset[str] | None]:
    """The operators that the user's own code is for, each with its types if they are known.

    A library as a whole has none: all its kernels are under test alike.
    """
    built, kernels = provenance.get("kernels", ()), engine.kernels or {}
    if engine.name != "builtin":
        return {op: None for op in built if op in operators}
    return {op: kernel.types for op, kernel in kernels.items() if not kernel.stock}


def check_required(target: BaseTarget, engine: Engine) -> None:
    """Raises RigError if no case could bear out the target's `require`."""
    for op in target.require:
        kernel = (engine.kernels or {}).get(op)
        is_absent = engine.kernels is not None and kernel is None
        if is_absent or any(lack.op == op and lack.is_whole for lack in target.lacks):
            raise RigError(
                f"nothing was compared for {op}: it is required, and the target lacks it"
            )
        if kernel and kernel.stock and target.has_own_code:
            raise RigError(
                f"nothing of yours was compared for {op}: it is required, but your code defines no "
                f"KR_KERNEL({op}), so kernelrig's own would run. Check any `#if` around it"
            )


def claims(record: TargetRecord, tally: Tally, asked: Collection[str]) -> dict[str, str | None]:
    """For each operator that must be compared, and for CODE_UNDER_TEST: why it is not shown.

    None says that it is. `asked` are the operators that the user named or required.
    """
    skipped = ((op, why.missing) for why, ops in tally.skips.items() for op in ops)
    own = [op for op, missing in skipped if _is_users_kernel(record, op, missing)]
    compared = tally.compared_ops
    found: dict[str, str | None] = {}
    for op in (*asked, *own):
        why = tally.first_skips.get(op, "the run has no case of it")
        found[op] = None if op in compared else f"nothing was compared for {op}: {why}"
    return found | {CODE_UNDER_TEST: _why_untested(record, tally)}


def users_kernels(record: TargetRecord) -> Sequence[str]:
    """Every kernel of a library is the user's own, but those that they replaced are the point."""
    return (record.engine != "builtin" and record.provenance.get("kernels")) or record.own


def _why_untested(record: TargetRecord, tally: Tally) -> str | None:
    if not tally.kernels:
        return (
            f"nothing was compared: {next(iter(tally.first_skips.values()), 'the run has no case')}"
        )
    if (own := users_kernels(record)) and tally.kernels.isdisjoint(own):
        return (
            f"none of your kernels ({', '.join(own)}) ran in a case that was compared, so only "
            + ("the library's" if record.engine != "builtin" else "kernelrig's own")
            + " were tested"
        )
    return None


def _is_users_kernel(record: TargetRecord, op: str, missing: str) -> bool:
    """Whether a case of `op` was meant for a kernel of the user's, even one left unlinked.

    `missing` is why the case was skipped. A library brings every operator, so there `lacks` is how
    one says that some are not under test.
    """
    is_theirs = op in record.own or op in record.provenance.get("kernels", ())
    return is_theirs and (record.engine == "builtin" or missing != "lacks")


def flaws(target: BaseTarget, tally: Tally) -> list[str]:
    """What is missing from the cases that did run. No other shard can make up for it."""
    errors = tally.verdicts["error"]
    no_verdict = errors and f"{plural(errors, 'case')} got no verdict, first {tally.first_error}"
    return [each for each in (no_verdict, unwatched(target, tally), _broken_alike(tally)) if each]


def _broken_alike(tally: Tally) -> str | None:
    """A setting that is wrong in both the target and its baseline would excuse everything."""
    compared = sum(count for verdict, count in tally.verdicts.items() if verdict not in UNCOMPARED)
    if len(tally.shared) <= _OPERATORS_OF_ONE_KERNEL or tally.shared.total() < compared:
        return None
    return (
        "every case fails, and alike on the baseline, so nothing was shown to work: check what the "
        "two share, such as `defines`, by running one of them without --baseline"
    )


def unwatched(target: BaseTarget, tally: Tally) -> str | None:
    """A check that the user asked for, and that no case got."""
    if target.inspection.alignment and tally.checks["inputs"] and not tally.checks["alignment"]:
        return "`alignment` had no effect: this runner or engine does not move its tensors"
    was_watched = tally.checks["accesses"] or tally.checks["registers"]
    if target.inspection.sanitize and tally.passed and not was_watched:
        return (
            "--sanitize demands the sanitizer, and no case was watched: that needs a Cortex-M or "
            "RV32 core, and an engine that calls kr_enter"
        )
    return None


def in_words(unshown: dict[str, str | None]) -> list[str]:
    """Where an operator is named, that nothing at all was compared goes without saying."""
    reasons = {subject: why for subject, why in unshown.items() if why}
    return [
        why for subject, why in reasons.items() if subject != CODE_UNDER_TEST or len(reasons) == 1
    ]
