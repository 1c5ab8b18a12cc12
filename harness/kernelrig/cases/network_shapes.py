"""Layers with the shapes of real networks, in which several sizes are large at once.

Each lists its sizes under all the names that operators have for them. An operator takes those that
it has, and draws the rest.
"""

from typing import NamedTuple

from kernelrig.choices import Params


class NetworkShape(NamedTuple):
    name: str
    sizes: Params
    liked: Params


def window_sizes(image: tuple[int, int, int], kernel: tuple[int, int], stride: int) -> Params:
    """`image` is the input's height, width and channels."""
    names = "height", "width", "in_channels", "kernel_h", "kernel_w", "stride_h", "stride_w"
    return dict(zip(names, (*image, *kernel, stride, stride), strict=True))


def dense_sizes(rows: int, depth: int, units: int) -> Params:
    sizes = {"batch": rows, "in_channels": depth, "out_channels": units}
    return sizes | {"rows": rows, "depth": depth, "columns": units}


def map_sizes(height: int, width: int, channels: int) -> Params:
    sizes = {"dim_0": 1, "dim_1": height, "dim_2": width, "dim_3": channels}
    sizes |= {"middle_0": height, "middle_1": width, "depth": channels}
    sizes |= {"reduced_batch": height, "reduced_depth": width}
    return sizes | {"height": height, "width": width, "channels": channels}


def _window(
    image: tuple[int, int], channels: tuple[int, int], kernel: tuple[int, int], stride: int
) -> NetworkShape:
    sizes = {**window_sizes((*image, channels[0]), kernel, stride), "out_channels": channels[1]}
    plain: Params = {"window": "any", "strides": "any", "groups": 1, "depth_multiplier": 1}
    off = dict.fromkeys(("batched", "dilated", "deep", "has_slack_h", "has_slack_w"), False)
    name = "layer-{}x{}x{}-to-{}-by-{}x{}".format(*image, *channels, *kernel)
    return NetworkShape(name, sizes, {**plain, **off, "invokes": 1})


def _dense(rows: int, depth: int, units: int) -> NetworkShape:
    liked = {"batched": rows > 1, "rank": 2, "invokes": 1}
    return NetworkShape(f"dense-{rows}x{depth}-to-{units}", dense_sizes(rows, depth, units), liked)


def _feature_map(height: int, width: int, channels: int) -> NetworkShape:
    liked: Params = {"rank": 4, "batch": 1, "layout": "spatial"}
    return NetworkShape(
        f"map-{height}x{width}x{channels}", map_sizes(height, width, channels), liked
    )


NETWORK_SHAPES = (
    # Keyword spotting, on a spectrogram.
    _window((49, 10), (1, 64), (10, 4), 2),
    _window((25, 5), (64, 64), (3, 3), 1),
    _window((1, 200), (40, 96), (1, 5), 1),
    # A small residual network, on a picture of 32 by 32.
    _window((32, 32), (3, 16), (3, 3), 1),
    _window((32, 32), (16, 16), (3, 3), 1),
    _window((32, 32), (16, 32), (3, 3), 2),
    _window((16, 16), (32, 64), (1, 1), 2),
    # The first, middle and last layers of networks like MobileNet.
    _window((96, 96), (3, 8), (3, 3), 2),
    _window((112, 112), (72, 8), (1, 1), 1),
    _window((56, 56), (24, 24), (3, 3), 2),
    _window((24, 24), (32, 64), (1, 1), 1),
    _window((20, 20), (96, 24), (1, 1), 1),
    _window((14, 14), (240, 8), (5, 5), 1),
    _window((3, 3), (256, 256), (3, 3), 1),
    _window((4, 4), (288, 1404), (1, 1), 1),
    _dense(1, 640, 128),
    _dense(1, 256, 1000),
    _dense(1, 1404, 288),
    _dense(49, 144, 576),
    _feature_map(25, 5, 64),
    _feature_map(32, 32, 16),
    _feature_map(7, 7, 320),
)
