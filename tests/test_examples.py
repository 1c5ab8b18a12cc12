import shutil

import pytest

from rig import ROOT, kernelrig

EXAMPLES = ROOT / "examples"


def run_optimised(folder, out):
    where = "dtype == 'int8' and weights_type == 'int8'"
    return kernelrig(
        *("run", "-t", folder / "dsp-m4.yaml", "--op", "FULLY_CONNECTED"),
        *("--where", where, "--cases", 60),
        out=out,
    )


def run_custom(folder, out):
    target, suite = folder / "custom-m4.yaml", folder / "suite.yaml"
    return kernelrig("run", "-t", target, "--suite", suite, "--cases", 60, out=out)


@pytest.mark.parametrize(
    ("name", "run", "right", "wrong"),
    [
        ("optimised_kernel", run_optimised, "i < depth % 4", "i < depth % 2"),
        ("custom_operator", run_custom, "(1 << 14)", "(1 << 14) - 1"),
    ],
)
def test_an_example_passes_and_a_slip_in_its_kernel_does_not(name, run, right, wrong, tmp_path):
    done = run(EXAMPLES / name, tmp_path / "out")
    assert (done.status, done.verdicts) == (0, {"exact": 60})
    (source,) = shutil.copytree(EXAMPLES / name, tmp_path / name).glob("*.c")
    source.write_text(source.read_text().replace(right, wrong))
    assert run(source.parent, tmp_path / "slip").verdicts["mismatch"] > 0
