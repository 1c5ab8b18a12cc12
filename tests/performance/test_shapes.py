import pytest

from kernelrig.cases.selection import Selection
from kernelrig.choices.condition import parse_condition
from kernelrig.ops.registry import load_operators
from kernelrig.performance.shapes import parse_sweep, swept_shapes, typical_shapes
from kernelrig.performance.typical import SHAPES
from kernelrig.performance.work import work_of


def shapes(op, most=None, **selection):
    return list(typical_shapes(load_operators(), op, 0, Selection(**selection), most))


@pytest.mark.parametrize("op", SHAPES)
def test_each_listed_shape_is_drawn_as_it_is_listed(op):
    for sizes, shape in zip(SHAPES[op], shapes(op), strict=True):
        params = shape.case.params
        assert all(params.get(name, size) == size for name, size in sizes.items())
        assert (params["dtype"], params["invokes"], params.get("groups", 1)) == ("int8", 1, 1)


def test_every_operator_has_a_shape():
    assert [op for op in load_operators() if not shapes(op, 1)] == []


@pytest.mark.parametrize(
    ("op", "settings", "name", "work"),
    [
        ("CONV_2D", {}, "6x6x16 to 6x6x8, 3x3", 36 * 8 * 9 * 16),
        ("CONV_2D", {"groups": 4}, "6x6x16 to 6x6x8, 3x3, 4 groups", 36 * 8 * 9 * 4),
        ("CONV_2D", {"batch": 3}, "3x6x6x16 to 3x6x6x8, 3x3", 3 * 36 * 8 * 9 * 16),
        ("CONV_2D", {"dilation_w": 2}, "6x6x16 to 6x6x8, 3x3, dilation 1x2", 36 * 8 * 9 * 16),
        ("CONV_2D", {"padding": "valid"}, "6x6x16 to 4x4x8, 3x3", 16 * 8 * 9 * 16),
        ("DEPTHWISE_CONV_2D", {"depth_multiplier": 2}, "6x6x32 to 6x6x64, 3x3", 36 * 64 * 9),
        ("TRANSPOSE_CONV", {}, "4x4x16 to 8x8x8, 3x3, stride 2", 16 * 16 * 9 * 8),
        ("FULLY_CONNECTED", {"invokes": 2}, "1x64 to 1x12, 2 invokes", 2 * 64 * 12),
        ("MAX_POOL_2D", {}, "8x8x16 to 4x4x16, 2x2, stride 2", 1024),
    ],
)
def test_a_shapes_name_and_work(op, settings, name, work):
    (shape,) = shapes(op, 1, settings=settings)
    assert (shape.name, work_of(shape.case).amount) == (name, work)


def test_types_and_conditions():
    typed = shapes("CONV_2D", 1, dtypes=("float32", "int16", "int4"))
    assert [each.case.dtype for each in typed] == ["float32", "int16", "int8"]
    assert typed[2].name.endswith("int4 weights")
    pointwise = shapes("CONV_2D", where=parse_condition("kernel_w == 1 and not has_bias"))
    assert [each.name for each in pointwise] == [
        "12x12x16 to 12x12x32, 1x1",
        "3x3x128 to 3x3x128, 1x1",
    ]


@pytest.mark.parametrize(
    ("op", "name", "following"),
    [
        ("CONV_2D", "in_channels", {"terms"}),
        ("FULLY_CONNECTED", "batch", {"batched"}),
        ("RELU", "depth", {"size"}),
    ],
)
def test_a_sweep_holds_the_other_choices(op, name, following):
    points = list(swept_shapes(load_operators(), op, 0, Selection(), parse_sweep(f"{name}=1:41:4")))
    assert [each.case.params[name] for each in points] == [*range(1, 42, 4)]
    first = points[0].case.params
    varying = {key for each in points for key in first if each.case.params.get(key) != first[key]}
    of_the_values = {"largest_shift", "clamps_below", "clamps_above", "may_clamp"}
    assert varying - of_the_values == {name, *following}
