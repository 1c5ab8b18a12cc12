"""Worked examples, whose values were worked out without the references."""

import numpy as np

from kernelrig.ops import Arithmetic, Node, Quantisation, Tensor
from kernelrig.ops.compression import decode
from kernelrig.ops.detection import postprocess


def decoded(method, own, stream, table, output):
    header = bytes([method, 1, 0, 0, 1, *own]).ljust(16, b"\0")
    inputs = [np.uint8(stream), np.frombuffer(header + table.tobytes(), np.uint8)]
    return decode.reference(Node(decode.NAME, (), (output,)), inputs, {}, Arithmetic())[0].tolist()


def test_each_channel_looks_up_its_own_table():
    output = Tensor("int8", (2, 2), Quantisation((1, 1), (0, 0), 1))
    table = np.int8([10, 11, 12, 20, 21, 22])
    assert decoded(0, (2, 3), [0b10_00_01_10], table, output) == [[12, 20], [11, 22]]


def test_pruned_elements_are_their_channels_zero_point():
    output = Tensor("int8", (2, 2), Quantisation((1, 1), (-3, 4), 0))
    assert decoded(2, (), [0b0110_0000], np.int8([7, 8]), output) == [[-3, 7], [8, 4]]


def test_a_long_huffman_code_goes_through_a_second_table():
    # 0 is 5, 10 is 6, and 11 is -1.
    table = np.uint16([0x8805, 0x0001, 0x8806, 0x88FF])
    assert decoded(1, (0,), [0b10_0_11_0_00], table, Tensor("int8", (4,))) == [6, 5, -1, 5]


def detected(**options):
    """Boxes 0 and 1 share seven eighths of their height, and box 2 lies apart."""
    anchors = np.float32([[0.5, 0.5, 1, 1], [0.5, 0.5, 1, 1], [0.5, 4.5, 1, 1]])
    offsets = np.float32([[[0, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]])
    scores = np.float32([[[1, 0.5, 0.125], [1, 0.25, 0.75], [1, 0.375, 0]]])
    options |= {"y_scale": 8, "x_scale": 8, "h_scale": 1, "w_scale": 1, "num_classes": 2}
    options |= {"max_detections": 3, "max_classes_per_detection": 1}
    options |= {"nms_score_threshold": 0.25, "nms_iou_threshold": 0.5}
    node = Node("TFLite_Detection_PostProcess", (), (Tensor("float32", (1, 3, 4)),), options)
    results = postprocess.reference(node, [offsets, scores, anchors], {}, Arithmetic())
    return [each[0].tolist() for each in results]


def test_the_fast_way_drops_a_box_that_overlaps_a_better_one_of_any_class():
    boxes = [[0.125, 0, 1.125, 1], [0, 4, 1, 5], [0, 0, 0, 0]]
    assert detected() == [boxes, [1, 0, 0], [0.75, 0.375, 0], 2]


def test_the_regular_way_drops_it_only_within_a_class():
    boxes = [[0.125, 0, 1.125, 1], [0, 0, 1, 1], [0, 4, 1, 5]]
    assert detected(use_regular_nms=True) == [boxes, [1, 0, 0], [0.75, 0.5, 0.375], 3]
