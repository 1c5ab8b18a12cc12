"""TFLite_Detection_PostProcess: an SSD's best boxes, without those that overlap a better one.

Its inputs are each anchor's offsets, each anchor's scores, and the anchors. Its outputs are the
boxes, their classes, their scores and their number. Among equal scores the earlier comes first.
"""

import numpy as np

from kernelrig.ops import (
    Arithmetic,
    Array,
    Choices,
    Draft,
    Inputs,
    Node,
    Operator,
    Sketch,
    State,
    Tensor,
)
from kernelrig.ops.limits import check_size
from kernelrig.ops.sketch import constant

_NAME = "TFLite_Detection_PostProcess"
_SCALES = ("y_scale", "x_scale", "h_scale", "w_scale")


def reference(node: Node, inputs: Inputs, state: State, arithmetic: Arithmetic) -> list[Array]:
    """The regular way fills the places after the last box with zeros. The fast way leaves them."""
    if any(each.dtype != np.float32 for each in inputs):
        raise ValueError(f"{_NAME} has a reference only for float32, which is all that TFLM takes")
    options = node.options
    corners = _corners(inputs[0][0, :, :4], inputs[2], [options[name] for name in _SCALES])
    # A first column beyond the number of classes is the background's.
    scores = inputs[1][0, :, -options["num_classes"] :]
    is_regular = bool(options.get("use_regular_nms", False))
    boxes, classes, count = (_regular if is_regular else _fast)(node, corners, scores)

    places = options["max_detections"] * options["max_classes_per_detection"]
    check_size("the detections", [places])
    table = np.zeros((places, 6), np.float32)
    if not is_regular and node.output.variable:
        table = state.setdefault("detections", table)
    table[: len(boxes)] = np.column_stack([corners[boxes], classes, scores[boxes, classes]])
    columns = table[None, :, :4], table[None, :, 4], table[None, :, 5]
    return [*(each.copy() for each in columns), np.array([count], np.float32)]


def _corners(offsets: Array, anchors: Array, scales: list[float]) -> Array:
    """Each box's top, left, bottom and right. Centres and half sizes are worked out in float64."""
    moves = offsets.astype(float) / np.array(scales, np.float32)
    sizes = anchors[:, 2:].astype(float)
    centres = (moves[:, :2] * sizes + anchors[:, :2]).astype(np.float32)
    halves = (0.5 * np.exp(moves[:, 2:]) * sizes).astype(np.float32)
    return np.concatenate([centres - halves, centres + halves], axis=1)


def _ranked(scores: Array) -> Array:
    return np.argsort(-scores, axis=-1, kind="stable")


def _survivors(node: Node, corners: Array, scores: Array, most: int) -> Array:
    """The best box is taken and those that overlap it too much are dropped, again and again."""
    left = _ranked(scores)
    left = left[scores[left] >= np.float32(node.options["nms_score_threshold"])]
    areas = (corners[:, 2:] - corners[:, :2]).prod(axis=1)
    taken: list[int] = []
    while left.size and len(taken) < most:
        best, left = left[0], left[1:]
        taken.append(best)
        near = np.maximum(corners[best, :2], corners[left, :2])
        far = np.minimum(corners[best, 2:], corners[left, 2:])
        shared = np.maximum(far - near, 0).prod(axis=1)
        overlap = shared / (areas[best] + areas[left] - shared)
        left = left[~(overlap > np.float32(node.options["nms_iou_threshold"]))]
    return np.array(taken, int)


def _fast(node: Node, corners: Array, scores: Array) -> tuple[Array, Array, int]:
    """Boxes compete by their best scores, and each survivor is listed with its best classes."""
    best = _ranked(scores)[:, : node.options["max_classes_per_detection"]]
    boxes = _survivors(node, corners, scores.max(axis=1), node.options["max_detections"])
    return np.repeat(boxes, best.shape[1]), best[boxes].ravel(), len(boxes)


def _regular(node: Node, corners: Array, scores: Array) -> tuple[Array, Array, int]:
    """Boxes compete within each class, and the best of all the survivors are listed."""
    most = node.options.get("detections_per_class", 100)
    survivors = [_survivors(node, corners, column, most) for column in scores.T]
    boxes = np.concatenate(survivors)
    classes = np.repeat(np.arange(len(survivors)), [len(each) for each in survivors])
    best = _ranked(scores[boxes, classes])[: node.options["max_detections"]]
    return boxes[best], classes[best], len(best)


def draw(c: Choices) -> Draft:
    c.note("dtype", "float32")
    is_regular = c.cycle("use_regular_nms", (False, True))
    count = c.size("boxes", 1, 30, (19, 20, 21), most=4096)
    classes = c.size("num_classes", 1, 4, most=256)
    most = c.size("max_detections", 1, 6, most=100)
    listed = 1 if is_regular else c.pick("max_classes_per_detection", (1, 1, 1, 1, min(2, classes)))
    is_usual = c.flag("usual_scales")
    options = {
        "use_regular_nms": is_regular,
        "num_classes": classes,
        "max_detections": most,
        "max_classes_per_detection": listed,
        "detections_per_class": c.between("detections_per_class", 1, 8) if is_regular else 100,
        "nms_score_threshold": c.pick("score_threshold", (0.0, 0.25, 0.5, 0.875)),
        "nms_iou_threshold": c.pick("iou_threshold", (0.5, 0.125, 0.25, 1.0)),
        **dict(
            zip(_SCALES, (10.0, 10.0, 5.0, 5.0) if is_usual else (1.0, 2.0, 3.0, 4.0), strict=True)
        ),
    }
    sketch = Sketch(c)
    steps = [c.stream / "step" / step for step in range(int(c.params["invokes"]))]
    # Scores that were quantised are often equal.
    levels = c.pick("score_levels", (1 << 20, 256, 8))
    shape = 1, count, classes + c.flag("has_background")
    scores = [(each / "scores").integers(0, levels, shape) / levels for each in steps]
    shape = 1, count, c.pick("offsets_per_box", (4, 4, 4, 6))
    offsets = [(each / "offsets").fractions(shape) for each in steps]
    anchors = 0.5 + (c.stream / "anchors").fractions((count, 4)) / 4
    fed = [
        sketch.feed("float32", [x.astype(np.float32) for x in each]) for each in (offsets, scores)
    ]
    shapes = (1, most * listed, 4), (1, most * listed), (1, most * listed)
    outputs = [Tensor("float32", shape, variable=not is_regular) for shape in shapes]
    outputs.append(Tensor("float32", (1,)))
    node = Node(_NAME, (*fed, constant(anchors.astype(np.float32))), tuple(outputs), options)
    return sketch.draft([node], outputs)


DETECTION_POSTPROCESS = Operator(_NAME, draw, reference, keeps_output=True)
