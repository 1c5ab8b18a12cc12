"""The line that wrote a wrong value."""

import pytest

from changes import BYTES, LAST, dense, run_dense
from rig import kernelrig, planted

PATIENT = "--shrink", "10m"


def line_with(folder, text):
    lines = (folder / "fully_connected.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.parametrize("extends", ["qemu-m4", "sim-m4", "qemu-rv32"])
def test_a_wrong_value_names_its_line_and_that_of_the_right_ones(extends, tmp_path, out):
    # Every case runs that line, so only the stores can single it out.
    target = dense(tmp_path, f"{BYTES}[{LAST}] ^= (uint8_t)(4 * !layer->bias);", extends=extends)
    done = run_dense(("-t", target), out, *PATIENT, "--set", "out_channels=5", cases=20)
    (finding,) = done.results["findings"]
    line = line_with(tmp_path, "^=")
    assert finding["suspects"][0] == {"function": "eval", "file": "fully_connected.c", "line": line}
    words = f"written by eval at fully_connected.c:{line}, and the right ones by kr_linear_store"
    assert words in finding["explanation"]
    assert words in kernelrig("replay", out / "failures" / finding["first"], "-t", target).output


def test_a_line_that_wrote_right_values_too_is_said_to(tmp_path, out):
    edits = {"unit * depth, depth);": "unit * depth, unit == 1 ? 0 : depth);"}
    target = planted(tmp_path, "fully_connected.c", edits, extends="qemu-m4")
    findings = run_dense(("-t", target), out, *PATIENT, "--set", "out_channels=5", cases=8).findings
    assert "by kr_linear_store at linear.c" in findings[0]["explanation"]
    assert "which wrote right ones too" in findings[0]["explanation"]


def test_elements_never_written_name_the_line_before_them(tmp_path, out):
    store = "kr_linear_store(layer, sum, unit, row * units + unit);"
    short = f"if (unit < 2) {store}\nif (unit == 2) {BYTES}[2] = 0;"
    target = planted(tmp_path, "fully_connected.c", {store: short}, extends="qemu-m4")
    options = "--set", "out_channels=5", "--set", "batch=1"
    (finding,) = run_dense(("-t", target), out, *PATIENT, *options, cases=4).findings
    place = f"eval at fully_connected.c:{line_with(tmp_path, '[2] = 0')}"
    assert f"the last element before them was written by {place}" in finding["explanation"]
