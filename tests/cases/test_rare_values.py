"""Values that random draws never have, and cases that break TFLite's rules."""

from dataclasses import replace

import pytest

from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import choose_ops, load_suite
from rig import kernelrig, planted, write_yaml

_FLOAT_SOFTMAX = """
#include <math.h>
#include "kr_kernel.h"
static bool prepare(kr_node *node) { return node != 0; }
static bool eval(kr_node *node) {
  const kr_tensor *input = node->inputs[0];
  const float *x = input->data, beta = kr_option_float(node, 0, 0);
  float *y = node->outputs[0]->data;
  const int32_t depth = input->dims[input->rank - 1];
  for (int32_t row = 0; row < input->count; row += depth) {
    float most = START, total = 0;
    for (int32_t i = row; i < row + depth; i++) most = x[i] > most ? x[i] : most;
    for (int32_t i = row; i < row + depth; i++) total += y[i] = expf((x[i] - most) * beta);
    for (int32_t i = row; i < row + depth; i++) y[i] /= total;
  }
  return true;
}
KR_KERNEL(SOFTMAX) = {.types = KR_TYPE_BIT(KR_FLOAT32), .prepare = prepare, .eval = eval};
"""


@pytest.mark.parametrize(("start", "status"), [("-3.40282347e38f", 0), ("0", 1), ("-1e30f", 1)])
def test_smoke_fails_a_float_softmax_whose_maximum_starts_too_high(start, status, tmp_path, out):
    (tmp_path / "k.c").write_text(_FLOAT_SOFTMAX.replace("START", start))
    keys = {"extends": "native", "compiler": "gcc", "sources": ["k.c"], "flags": "-lm"}
    target = write_yaml(tmp_path / "t.yaml", **keys)
    done = kernelrig("run", "-t", target, "--op", "SOFTMAX", out=out)
    assert done.status == status, done.output


@pytest.mark.parametrize(
    "edit",
    [{"step < 3": "step < 2"}, {"step < 3": "step < 4"}, {"total >= FLAT": "total > FLAT"}],
    ids=str,
)
def test_built_rows_show_the_last_bits_of_an_int8_softmax(edit, tmp_path, out):
    target = planted(tmp_path, "softmax.c", edit, extends="native")
    selection = "--op", "SOFTMAX", "--where", "built_rows != 'none'"
    suite = write_yaml(tmp_path / "suite.yaml", cases=0, patterns=2)
    assert kernelrig("run", "-t", target, *selection, "--suite", suite, out=out).status == 1


def test_every_case_with_forbidden_weights_is_marked_and_they_are_few():
    suite = load_suite("full")
    suite = replace(suite, ops=choose_ops(("FULLY_CONNECTED",), suite.operators, True))
    marks = []
    for case in draw_cases(suite):
        weights = [node.inputs[1].quantisation for node in case.graph.nodes]
        marks.append(case.params["off_spec"])
        assert marks[-1] == any(each and any(each.zero_points) for each in weights), case.id
    assert 0 < sum(marks) < 0.03 * len(marks)


def test_their_findings_come_last_and_say_so(tmp_path, out):
    lead = "static bool eval(kr_node *node) {\n"
    fails = "node->inputs[1]->zero_point != 0 || node->outputs[0]->rank == 4"
    target = planted(tmp_path, "fully_connected.c", {lead: f"{lead}if ({fails}) return false;"})
    selection = "--op", "FULLY_CONNECTED", "--dtype", "int8", "--cases", 300
    done = kernelrig("run", "-t", target, *selection, out=out)
    first, last = done.results["findings"]
    assert "rank" in first["condition"] and last["condition"] == "off_spec"
    assert "TFLite's rules forbid" in last["summary"]
