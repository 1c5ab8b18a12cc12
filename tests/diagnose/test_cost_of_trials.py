"""No one trial may use up the time for experiments."""

from kernelrig.cases.recipes import Drawn
from kernelrig.diagnose.findings.recipes import Hurried
from kernelrig.diagnose.shrink_choices import shrink_choices
from kernelrig.diagnose.trials import Reproducer, Shrinking
from kernelrig.judge.verdict import Judgement
from kernelrig.ops.registry import shipped_operators
from kernelrig.outcome import Outcome
from kernelrig.results.bug_report import Failure
from kernelrig.tflite.work import steps_of
from rig import kernelrig, planted


def long_kernel():
    """It takes 6,000 multiplications, and a kernel half as long would take 9 million."""
    ones = ("batch", "width", "kernel_w", "in_channels", "depth_multiplier", "invokes")
    given = dict.fromkeys((*ones, "stride_h", "dilation_h", "dilation_w"), 1)
    given |= {"dtype": "int8", "window": "any", "padding": "valid"}
    given |= {"kernel_h": 6000, "height": 6000}
    return Drawn("DEPTHWISE_CONV_2D", (0, 0), True, given, tuple(given))


def test_shrinking_tries_no_case_of_far_more_work():
    recipe, tried = long_kernel(), []
    case = recipe.make(shipped_operators())

    def passes(smaller):
        tried.append(smaller.case)
        yield from ()

    first = Reproducer(Failure(case, Judgement("refused"), Outcome()), recipe)
    assert not list(shrink_choices(Shrinking(first, passes, 30), (), lambda _: True))
    assert any(each.params["kernel_h"] < 6000 for each in tried)
    assert max(steps_of(each.graph) for each in tried) <= 2_000_000


def test_a_trial_gets_a_short_time_however_large_it_is():
    recipe = long_kernel()
    recipe = recipe._replace(given=recipe.given | {"kernel_h": 1000})
    plain, hurried = (each.make(shipped_operators()) for each in (recipe, Hurried(recipe)))
    assert plain.time_allowed(20) > 100
    assert [hurried.time_allowed(timeout) for timeout in (20, 4, 1)] == [5, 2, 1]


def test_a_trial_that_hangs_is_no_evidence_and_no_finding(tmp_path, out):
    store = "row * units + unit);"
    # No case of the run reaches the hang, but shrinking does.
    spoil = (
        "((uint8_t *)layer->output->data)[row * units + unit] ^= 8;"
        "for (volatile bool spin = depth == 1 && units == 1; spin;) {}"
    )
    edits = {store: store + spoil}
    target = planted(tmp_path, "fully_connected.c", edits, extends="native", timeout=0.2)
    selection = "--op", "FULLY_CONNECTED", "--dtype", "int8", "--where", "in_channels > 1"
    done = kernelrig("run", "-t", target, *selection, "--cases", 4, "--shrink", "10m", out=out)
    (finding,) = done.results["findings"]
    assert (finding["verdicts"], finding["is_confirmed"]) == (["mismatch"], True)
