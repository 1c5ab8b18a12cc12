"""What `kernelrig model --observed` says of a firmware's log."""

from collections.abc import Sequence
from pathlib import Path

from kernelrig.cli.terminal import say, table
from kernelrig.errors import RigError
from kernelrig.model_check.files.load import label
from kernelrig.model_check.layers.obstacles import STORED_BY_OFFSET, obstacle
from kernelrig.model_check.layers.trace import Trace
from kernelrig.model_check.logs.observed import ArithmeticFit, Explanation, MatchOdds, Observer
from kernelrig.model_check.logs.printed import PrintedSeries, line_ranges
from kernelrig.tflite.read import stores_by_offset

_SHOWN_VALUES = 12
_SHOWN_MISTAKES = 4


def show_observed(trace: Trace, path: Path, log: Sequence[PrintedSeries]) -> int:
    """Returns the exit status."""

    if _model_is_at_fault(trace):
        return 1
    observer = Observer(trace)
    log = observer.as_meant(log)
    for series in log:
        _what_was_read(path, series)
    found = observer.candidates(log)
    matches = [each.name for each in found if not each.differing]
    if matches:
        observer.check_digits(path, log, matches[0])
    if found:
        say()
        rows = [(each.name, each.differing, f"{each.largest:g}") for each in found]
        table(("arithmetic", "values that differ", "largest difference"), rows)
    if matches:
        others = f" {len(matches) - 1} of the others give the same." * (len(matches) > 1)
        say(f"\nThe observed output is reproduced by {matches[0]}.{others}", "green")
        say(_strength(observer.evidence(log, matches[0])))
        return 0
    for index, why in trace.gaps.items():
        raise RigError(f"TFLM's output cannot be computed, since for layer {index} {why}")
    if observer.is_near(log):
        say("\nNo arithmetic gives every digit, but only the last ones of floats differ.", "yellow")
        say("Another C library or order of sums does that. To be sure, run with -t on that board.")
        return 1
    explanations = observer.explanations(log)
    is_explained = any(each.evidence.strength != "weak" for each in explanations)
    if not explanations:
        observer.check_meaning(path, log)
    nearest = min(found, key=lambda each: (each.largest, each.differing))
    say(f"\nNo arithmetic reproduces the observed output; the nearest is {nearest.name}.", "red")
    _mistakes(explanations, is_explained)
    if not is_explained:
        _unexplained(found[0], bool(explanations))
    return 1


def _what_was_read(path: Path, series: PrintedSeries) -> None:
    first = series[0]
    lines = [number for each in series for number in each.lines]
    start = first.values[:_SHOWN_VALUES]
    shown = first.texts[:_SHOWN_VALUES] or [
        f"{int(value):#x}" if first.notation == "bits" else f"{value:g}" for value in start
    ]
    values = ", ".join(shown) + f", ... ({first.values.size} values)" * (
        first.values.size > _SHOWN_VALUES
    )
    if first.places is None:
        values += ", taken for the top score"
    elif first.places != tuple(range(first.values.size)):
        values += f", taken for element {', '.join(map(str, first.places[:_SHOWN_VALUES]))}"
    if len(series) > 1:
        is_repeated = len({each.values.tobytes() for each in series}) == 1
        values += (
            f" ({len(series)} times)" if is_repeated else f" (the first of {len(series)} results)"
        )
    say(f"Read {f'{line_ranges(lines)} of ' * bool(lines)}{path}: {values}")


def _model_is_at_fault(trace: Trace) -> bool:
    """Whatever the firmware printed then, it is not the model's output."""

    graph = trace.model.graph
    for index in sorted(trace.misshapen)[:1]:
        say(
            f"\nThe model is at fault in {label(index, graph.nodes[index])}: {trace.gaps[index]}.",
            "red",
        )
        return True
    causes = [STORED_BY_OFFSET] * stores_by_offset(trace.model.data)
    for index, node in enumerate(graph.nodes):
        if (found := obstacle(graph, node)) and found.is_certain:
            causes.append(f"in layer {index}, {found.text}")
    for cause in causes[:1]:
        say(f"\nTFLM itself would not run this model: {cause}.", "yellow")
        say("Check what AllocateTensors() and Invoke() return in your firmware.", "yellow")
    return False


def _mistakes(explanations: Sequence[Explanation], is_explained: bool) -> None:
    """Weak guesses are shown only where there is nothing better."""
    for each in explanations[:_SHOWN_MISTAKES]:
        if each.evidence.strength != "weak":
            say(f"\nThis reproduces it: {each.name}.", "yellow")
            say(f"  {each.cure}\n  {_strength(each.evidence)}")
        elif not is_explained:
            say(f"Perhaps by coincidence, this gives the same values: {each.name}.")
    if explanations and not is_explained:
        say(_strength(explanations[0].evidence))


def _strength(evidence: MatchOdds) -> str:
    text = f"The evidence is {evidence.strength}: on {evidence.compared} value"
    text += "s" * (evidence.compared > 1)
    text += f", {evidence.saturated} of them saturated" * bool(evidence.saturated)
    chance = f"the chance of a coincidence is {_odds(evidence.log_chance_if_near)}"
    if evidence.strength == "strong":
        return f"{text}, {chance}."
    if evidence.strength == "fair":
        return f"{text} so near to the right ones, {chance}. Confirm it with another input."
    why = chance if evidence.log_chance < -0.3 else "almost anything matches"
    why = "unrelated inputs give the same" if evidence.is_common else why
    return f"{text}, {why}. Print every value, for an input that leaves the model in doubt."


def _odds(log_chance: float) -> str:
    if log_chance < -9:
        return "under 1 in a billion"
    return f"about 1 in {float(f'{10**-log_chance:.1g}'):,.0f}"


def _unexplained(default: ArithmeticFit, has_guesses: bool) -> None:
    if not has_guesses:
        say("Nor does any of the usual mistakes with the input, the state or the printing.")
    if default.matching_lines:
        say(
            f"TFLM's default arithmetic does give {line_ranges(default.matching_lines)}. If the "
            "others are of other inputs, leave them out."
        )
    say("Either the firmware's input is not the one given, or a kernel is suspect.")
    say("Print the input tensor just before the invoke, then run this model with -t on that board.")
