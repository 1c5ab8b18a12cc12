"""How a target compares with its baseline, after the new failures."""

from kernelrig.cli.terminal import say
from kernelrig.results.record import TargetRecord
from kernelrig.results.tally import Tally
from kernelrig.results.text import listed, one_line, plural


def show_against_baseline(target: TargetRecord, tally: Tally) -> None:
    assert target.baseline
    name, changed = target.baseline.name, target.baseline.changed

    def by_operator(counts: dict[str, int]) -> str:
        ops = sorted(counts, key=lambda op: -counts[op])
        return one_line(listed([f"{op} ({counts[op]:,})" for op in ops]), 1000)

    if new := tally.failed.total():
        say(f"New against the baseline {name}: {plural(new, 'failing case')}.", "red")
    elif not target.problems:
        say(f"Nothing is new against the baseline {name}.")
    if mended := tally.mended.total():
        first = next(iter(tally.first_mended.values()))
        say(
            f"Mended: {plural(mended, 'case')} that the baseline fails, of "
            f"{by_operator(tally.mended)}. The first is {first.id}.",
            "green",
        )
    if shared := tally.shared.total():
        say(f"Both get {plural(shared, 'case')} wrong alike, of {by_operator(tally.shared)}.")
    identities = target.provenance.get("firmware"), target.baseline.firmware
    if identities[0] and identities[0] == identities[1]:
        say(
            "The baseline is the very same firmware. Check its paths if it should not be.", "yellow"
        )
    elif changed:
        say(f"Files whose code differs: {one_line(listed(changed), 1000)}.")
        if not tally.has_run_a_change:
            say("No case ran the code that differs, so this run says nothing of it.", "yellow")
    say()
