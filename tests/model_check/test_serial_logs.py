"""What is read from a monitor's text, and what never is."""

import numpy as np
import pytest

from kernelrig.errors import InputError
from kernelrig.model_check.logs.printed import read_printed
from kernelrig.tflite import Tensor
from kernelrig.tflite.rewriting import substituted
from rig import kernelrig
from serial_logs import LOGS
from small_models import classifier, image, on_tflm, quantised, save, with_softmax


def read(tmp_path, text, outputs=None):
    (tmp_path / "log.txt").write_bytes(text.encode())
    return read_printed(tmp_path / "log.txt", outputs or [Tensor("int8", (1, 2))])


def in_order(log):
    return {tuple(each.values[np.argsort(each.places)]) for series in log for each in series}


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize(("a", "b"), [(11, -2), (-128, 127), (40, 11)])
def test_only_the_outputs_are_read(name, a, b, tmp_path):
    assert in_order(read(tmp_path, LOGS[name].format(t=11, a=a, b=b))) == {(a, b)}


@pytest.mark.parametrize(
    "text",
    [
        "0b fe",
        "I (11) main: 0B FE\n",
        "B FFFFFFFE",
        "out: 0bfe",
        "00000000  0b fe  |..|",
        "0x0b\n0xfe\n" * 2,
        "I (11) out: 0x3ffb1234   0b fe    |..|",
        "14:02:11.482 -> B\n14:02:11.482 -> FE\n",
    ],
)
def test_hexadecimal_needs_no_prefix(text, tmp_path):
    ((first, *_),) = read(tmp_path, text)
    assert (first.notation, (first.values % 256).tolist()) == ("bits", [11, 254])


def test_the_bytes_of_a_float_are_read_in_the_order_of_memory(tmp_path):
    ((printed,),) = read(tmp_path, "00 00 80 3f 00 00 00 c0", [Tensor("float32", (2,))])
    assert printed.values.astype(np.uint32).view(np.float32).tolist() == [1, -2]


@pytest.mark.parametrize(
    "text",
    [
        "1432,11,-2\n1500,11,-2\n",
        "1432\n11\n-2\n",
        "I (11) main: scores: -2\n",
        "Found 11 devices\n",
        "left 11 -2\n\n\nready\nright 5 6\n",
        "I (11) main: started\nI (12) main: done\n",
        "reference: 11 -2\n",
        "[expected] 11 -2\n",
        "Expected:\n11 -2\n",
        "Input:\n11 -2\n",
        "scores: 11 -2\nscores: 5 6 7\n",
        "scores: 11 -2\nok\nscores: 5\nok\n",
        "scores: 11 -2\nscores: 5",
        "scores: 11 -2\nscores: 11 -2 scores: 5 6\n",
        "yes: 11\nno: -2\nyes: 5\n",
        "out: 0b fe\nout: 0c\n",
        "out: 0b fe\nok\nout: 0c fe 01\n",
        "Output:\n11 -2\nOutput:\n5 6 7\n",
        "11 -2\nok\n5\n",
        "sample: -2\nnoise: 11\n",
        "Invoke failed\nscores: 11 -2\n",
    ],
)
def test_a_log_in_which_the_output_cannot_be_told_is_refused(text, tmp_path):
    with pytest.raises(InputError, match=r"log\.txt"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "later"),
    [
        ("Predictions:\nyes: 11\nno: -2\nSampling\nyes: 5\nno: 6\n", (5, 6)),
        ("Predictions:\n11 -2\ntook 5 ms\n5 6\n", (5, 6)),
        ("scores: 11 -2\nscores: ovf ovf\n", (np.inf, np.inf)),
    ],
)
def test_a_later_result_is_not_passed_over(text, later, tmp_path):
    assert in_order(read(tmp_path, text)) == {(11, -2), later}


def test_every_series_in_hexadecimal_is_read(tmp_path):
    assert in_order(read(tmp_path, "out: 0b fe\nresult: 0c fe\n")) == {(11, 254), (12, 254)}
    assert in_order(read(tmp_path, "out: 0b 0c\nscores: 11 12\n")) == {(11, 12)}


def test_a_last_result_may_stop_in_the_middle_of_a_number(tmp_path):
    assert in_order(read(tmp_path, "yes: 11\nno: -2\nyes: 1")) == {(11, -2)}


def test_one_element_printed_twice_is_not_the_whole_output(tmp_path):
    (series,) = read(tmp_path, "out[0] = 11\nout[0] = -2\n")
    assert [each.places for each in series] == [(0,), (0,)]


@pytest.mark.parametrize("piece", ["a", "1", "[", "1 ", "a[1]", "[a", "0.", " ", "(1", "a:", "1>"])
def test_a_very_long_line_is_refused_without_a_search_that_never_ends(piece, tmp_path):
    with pytest.raises(InputError):
        read(tmp_path, piece * 20_000)


@pytest.fixture
def observe(tmp_path):
    def run(graph, text, *options):
        net = save(tmp_path / "net.tflite", graph)
        np.save(tmp_path / "x.npy", image())
        (tmp_path / "log.txt").write_text(text(on_tflm(net, image()).ravel().astype(int)))
        files = "--input", tmp_path / "x.npy", "--observed", tmp_path / "log.txt"
        return kernelrig("model", net, *files, *options)

    return run


def test_the_lines_that_were_read_are_shown(observe):
    done = observe(classifier(2), lambda q: LOGS["edge impulse"].format(t=1, a=q[0], b=q[1]))
    assert (done.status, "Read lines 4-5, 9-10 of" in done.output) == (0, True)


def test_a_time_that_equals_a_score_makes_no_match(observe):
    graph = classifier(2)
    assert observe(graph, lambda q: f"I ({q[0] % 256}) main: {q[1]} 77").status == 1
    assert observe(graph, lambda q: f"I ({q.max()}) main: score: {q.max() - 1}").status == 1
    assert observe(graph, lambda q: f"{q[0]} {q[1]}\n{q[0]} {q[1] + 1}").status == 1


@pytest.mark.parametrize("show", ["{:.1%}".format, lambda share: f"{int(share * 100)} %"])
def test_percentages(observe, show):
    def text(shift):
        return lambda q: "\n".join(f"c{i}: {show((v + shift) / 256)}" for i, v in enumerate(q))

    assert observe(with_softmax(classifier()), text(128)).status == 0
    assert observe(with_softmax(classifier()), text(134)).status == 1


def test_zeros_are_no_match_for_outputs_that_round_to_zero(observe):
    graph = classifier(2, scale=2**-20)
    done = observe(graph, lambda q: "0.0 0.0")
    assert (done.status, "too few digits" in done.output) == (2, True)
    scale = graph.outputs[0].scale
    assert observe(graph, lambda q: " ".join(f"{(v - 3) * scale:.3f}" for v in q)).status == 0


def test_one_score_of_several(observe):
    graph = classifier()
    top = observe(graph, lambda q: f"Heard yes ({q.max()}) @1040ms")
    assert (top.status, "top score" in top.output, "is weak" in top.output) == (0, True, True)
    assert observe(graph, lambda q: f"out[{q.argmin()}] = {q.min()}").status == 0
    assert observe(graph, lambda q: f"out[{q.argmax()}] = {q.min()}").status == 1
    unsure = observe(graph, lambda q: f"score: {q[3]}")
    assert (unsure.status, "--score-index" in unsure.output) == (2, True)
    assert observe(graph, lambda q: f"score: {q[3]}", "--score-index", 3).status == 0


def test_hexadecimal_that_happens_to_have_no_letter(observe):
    graph = classifier(2)
    (output,) = graph.outputs
    graph = substituted(graph, {output: quantised(output.shape, 1000.0, 0x25)})
    done = observe(graph, lambda q: f"{q[0]:02x} {q[1]:02x}")
    assert (done.status, "0x25, 0x25" in done.output) == (0, True)
