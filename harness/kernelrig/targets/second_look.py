"""Running a case again where its one watched pass could mislead."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from kernelrig.errors import RigError
from kernelrig.link.job import UNWATCHED, Job, Watch
from kernelrig.outcome import GUARD_BYTES, STACK_OVERFLOW, Access, Damage, Fault, Outcome, Silence

RunAgain = Callable[[Watch], Outcome]
_SLOWEST_WATCHED = 100_000
"""Instructions a second. Watching cannot be why a case with fewer than this ran out of time."""


def on_a_second_look(job: Job, outcome: Outcome, usual: Watch, run: RunAgain) -> Outcome:
    """`usual` is what this device watches in a case that allows it."""
    if any(job.watch) and _ran_out_of_stack(outcome):
        # Watching takes some of the stack itself.
        return replace(run(UNWATCHED), unwatched="room")
    if job.watch.accesses and isinstance(outcome.unrepeated, Silence):
        return _after_unwatched_retry(job, outcome, run(job.watch))
    # A far access moves with its own tensor between two watched passes, which names that.
    is_far = any(each.distance > GUARD_BYTES for each in _strays(outcome))
    # Damage that no watched write explains was done under the second fill.
    is_unexplained = job.watch.accesses and isinstance(outcome.damage, Damage)
    if (is_far or is_unexplained) and not outcome.stop:
        with contextlib.suppress(RigError):
            again = run(job.watch._replace(both_passes=True))
            if {each.site for each in _strays(again)} >= {each.site for each in _strays(outcome)}:
                damage = again.damage or outcome.damage
                return replace(outcome, stray_reads=again.stray_reads, damage=damage)
    if job.watch != usual:
        has_subgraphs = len(job.case.graph.graphs) > 1
        return replace(outcome, unwatched="subgraphs" if has_subgraphs else "room")
    return outcome


def _after_unwatched_retry(job: Job, first: Outcome, again: Outcome) -> Outcome:
    """Either the restart ended the silence, or watching is what takes too long."""
    if not again.unrepeated:
        return replace(
            again, retries=first.retries, stalls=first.stalls, unrepeated=first.unrepeated
        )
    if (again.count or 0) < _SLOWEST_WATCHED * job.timeout:
        return Outcome(Silence(job.timeout), log=again.log, retries=again.retries)
    return replace(again, unwatched="time", unrepeated=None, retries=0, stalls=0)


def _strays(outcome: Outcome) -> list[Access]:
    return [each for each in (outcome.damage, *outcome.stray_reads) if isinstance(each, Access)]


def _ran_out_of_stack(outcome: Outcome) -> bool:
    if isinstance(outcome.damage, Damage):
        return outcome.damage.what == "stack"
    is_overflow = isinstance(outcome.stop, Fault) and outcome.stop.reason == STACK_OVERFLOW
    return is_overflow and not outcome.damage
