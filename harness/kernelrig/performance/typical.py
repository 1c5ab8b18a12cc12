"""The shapes that `bench` takes by default.

They have the proportions of layers in networks for keyword spotting, anomaly detection and small
pictures, and some are cut down so that an emulator runs an operator's shapes in about a second.
Stored results are matched by shape, so add to these lists and change no entry.
"""

from kernelrig.cases.network_shapes import dense_sizes, map_sizes, window_sizes
from kernelrig.choices import Params

PLAINEST: Params = {
    **{"dtype": "int8", "weights_type": "int8", "output_type": "int8", "invokes": 1},
    **{"window": "any", "strides": "any", "padding": "same", "groups": 1, "depth_multiplier": 1},
    **{"activation": "relu", "multiplier": "fitted", "scales": "any", "broadcast": "none"},
    **{"beta": 1.0, "least_size": 8, "layout": "spatial", "bias_values": "centring"},
    **dict.fromkeys(("input_values", "other_values", "weights_values"), "uniform"),
    **dict.fromkeys(("has_bias", "per_channel", "constant_weights", "constant_bias"), True),
    **dict.fromkeys(("deep", "long_rows", "whole_in_channels", "whole_out_channels"), False),
    **dict.fromkeys(("has_slack_h", "has_slack_w", "several_outputs", "keep_num_dims"), False),
    **dict.fromkeys(("same_sign", "dead_channel", "huge_bias", "asymmetric_weights"), False),
    **dict.fromkeys(("constant_other", "same_quantisation", "long_flat_row"), False),
}
"""The choices that a converter's output mostly has. An operator ignores those that it lacks."""


def _window(
    image: tuple[int, int, int], kernel: tuple[int, int], stride: int, **others: int | str
) -> Params:
    return {**window_sizes(image, kernel, stride), **others}


def _dense(batch: int, depth: int, units: int) -> Params:
    return {**dense_sizes(batch, depth, units), "rank": 2, "per_channel": False}


def _rows(batch: int, depth: int) -> Params:
    return {"rank": 2, "batch": batch, "depth": depth}


def _map(height: int, width: int, channels: int) -> Params:
    return {**map_sizes(height, width, channels), "batch": 1, "rank": 4}


FEATURE_MAPS = (_map(8, 8, 16), _map(25, 5, 64), _map(32, 32, 16), _map(7, 7, 40))
"""For an operator that is not listed below. It takes those of the sizes that it has."""
_POOLS = (
    _window((8, 8, 16), (2, 2), 2, padding="valid"),
    _window((32, 32, 16), (2, 2), 2, padding="valid"),
    _window((16, 16, 32), (3, 3), 2),
    _window((25, 5, 64), (25, 5), 1, padding="valid"),
)
_PAIRS = (*FEATURE_MAPS, {**_map(14, 14, 48), "broadcast": "channel", "swapped": False})

SHAPES: dict[str, tuple[Params, ...]] = {
    "CONV_2D": (
        _window((6, 6, 16), (3, 3), 1, out_channels=8),
        _window((32, 32, 3), (3, 3), 2, out_channels=8),
        _window((49, 10, 1), (10, 4), 2, out_channels=16),
        _window((8, 8, 16), (3, 3), 1, out_channels=16),
        _window((8, 8, 16), (3, 3), 2, out_channels=32),
        _window((12, 12, 16), (1, 1), 1, out_channels=32),
        _window((3, 3, 128), (1, 1), 1, out_channels=128),
        _window((1, 32, 24), (1, 5), 1, out_channels=24),
    ),
    "DEPTHWISE_CONV_2D": (
        _window((6, 6, 32), (3, 3), 1),
        _window((25, 5, 64), (3, 3), 1),
        _window((24, 24, 16), (3, 3), 2),
        _window((3, 3, 256), (3, 3), 1),
        _window((7, 7, 48), (5, 5), 1),
        _window((25, 20, 1), (10, 8), 2, depth_multiplier=8),
    ),
    "TRANSPOSE_CONV": (
        _window((4, 4, 16), (3, 3), 2, out_channels=8, activation="none"),
        _window((8, 8, 32), (2, 2), 2, out_channels=16),
        _window((1, 24, 24), (1, 4), 2, out_channels=16, stride_h=1, activation="none"),
    ),
    "FULLY_CONNECTED": (
        _dense(1, 64, 12),
        _dense(1, 128, 128),
        _dense(1, 640, 128),
        _dense(1, 8, 128),
        _dense(1, 4000, 4),
        _dense(16, 48, 96),
    ),
    "AVERAGE_POOL_2D": _POOLS,
    "MAX_POOL_2D": _POOLS,
    "ADD": _PAIRS,
    "MUL": _PAIRS,
    "SOFTMAX": (_rows(1, 12), _rows(1, 1000), _rows(49, 49)),
}
"""A sweep starts from an operator's first shape, which is therefore small."""
