"""Cases of several nodes of one operator."""

from kernelrig.cases.case import params_by_node
from kernelrig.cases.neighbours import Neighbours
from kernelrig.ops.registry import shipped_operators
from optimiser_faults import FAULTS
from rig import kernelrig, planted, write_yaml


def only_neighbours(folder, plain=0):
    return "--suite", write_yaml(folder / "suite.yaml", cases=plain, neighbours=12)


def test_the_first_and_last_nodes_differ_and_every_output_is_compared():
    for number in range(12):
        case = Neighbours("CONV_2D", 0, number).make(shipped_operators())
        first, _, last = nodes = case.graph.nodes
        assert case.op == "CONV_2D" and {node.op for node in nodes} == {"CONV_2D"}
        assert case.graph.outputs == tuple(node.output for node in nodes)
        assert [t.shape for t in first.tensors] != [t.shape for t in last.tensors]
        assert case.dtype == "float32" or first.output.scale != last.output.scale
        widths = [params["width"] for params in params_by_node(case.params)]
        assert widths == [node.inputs[0].shape[2] for node in nodes]


def test_a_shared_static_is_found_and_named_as_such(tmp_path, out):
    fault = next(each for each in FAULTS if each.kind == "static")
    suite = only_neighbours(tmp_path, plain=16)
    done = kernelrig("run", "-t", fault.target(tmp_path), "--op", fault.op, *suite, out=out)
    failed = [case for case in done.cases if case["failed"]]
    assert len(failed) >= 5 and all(case["params"].get("neighbours") for case in failed)
    assert {finding["condition"] for finding in done.results["findings"]} == {"neighbours"}
    assert "suspect what the kernel shares" in done.output and "as a known" not in done.output


def test_the_guards_stay_on(tmp_path, out):
    overrun = {"  return true;\n}\n\nKR_": "  to[-1] = 1;\n  return true;\n}\n\nKR_"}
    target = planted(tmp_path, "softmax.c", overrun)
    done = kernelrig("run", "-t", target, "--op", "SOFTMAX", *only_neighbours(tmp_path), out=out)
    assert set(done.verdicts) - {"skipped"} == {"memory"}


def test_a_plain_bug_is_not_reported_again_for_them(tmp_path, out):
    flip = {"  return true;\n}\n\nKR_": "  to[0] ^= 1;\n  return true;\n}\n\nKR_"}
    target, suite = planted(tmp_path, "softmax.c", flip), only_neighbours(tmp_path, plain=16)
    done = kernelrig("run", "-t", target, "--op", "SOFTMAX", *suite, out=out)
    assert any(case["failed"] and case["params"].get("neighbours") for case in done.cases)
    assert [finding["condition"] for finding in done.results["findings"]] == ["true"]
