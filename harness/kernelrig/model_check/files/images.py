"""An image file as the pixels of a model's input."""

import warnings
from pathlib import Path

import numpy as np

from kernelrig.errors import InputError
from kernelrig.model_check.files.load import describe
from kernelrig.model_check.files.samples import FileValues
from kernelrig.tflite import Tensor

IMAGE_SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
_CHANNELS = (1, 3)


def from_image(path: Path, tensor: Tensor, resize: str | None) -> FileValues:
    """In the order in which the tensor has them."""
    from PIL import Image, ImageOps

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", Image.DecompressionBombWarning)
            with Image.open(path, formats=_FORMATS) as file:
                image = file.copy()
    except (OSError, ValueError, SyntaxError, Warning, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is not an image that can be read: {error}") from None
    if image.mode.startswith(("I", "F")):
        raise InputError(f"{path} has more than 8 bits a channel: save its values as .npy")
    height, width, channels, is_planar = _layout(path, tensor, image.height, image.width)
    done = [f"an image of {image.width} x {image.height}"]
    done.append("in RGB order" if channels == 3 else "in grey")
    image = image.convert("RGB" if channels == 3 else "L")
    if image.size != (width, height):
        if resize is None:
            raise InputError(
                f"{path} is {image.width} x {image.height}, and the model takes {width} x "
                f"{height}: give --resize stretch or --resize crop, or an image of that size"
            )
        fitted = ImageOps.fit if resize == "crop" else Image.Image.resize
        image = fitted(image, (width, height), Image.Resampling.BILINEAR)
        how = "cropped about its centre and scaled" if resize == "crop" else "stretched"
        done.append(f"{how} to {width} x {height} (a firmware's own scaling gives other pixels)")
    pixels = np.asarray(image, float).reshape(height, width, channels)
    done += ["with its channels first"] * is_planar
    return FileValues(np.moveaxis(pixels, 2, 0) if is_planar else pixels, "pixels", ", ".join(done))


def _layout(path: Path, tensor: Tensor, height: int, width: int) -> tuple[int, int, int, bool]:
    """The input's height, width and channels, and whether the channels come first."""
    shape = tensor.shape[1:] if tensor.shape[:1] == (1,) else tensor.shape
    if len(shape) == 3 and shape[2] in _CHANNELS:
        return shape[0], shape[1], shape[2], False
    if len(shape) == 3 and shape[0] in _CHANNELS:
        return shape[1], shape[2], shape[0], True
    if len(shape) == 2:
        return shape[0], shape[1], 1, False
    if len(shape) == 1 and shape[0] / (height * width) in _CHANNELS:
        return height, width, shape[0] // (height * width), False
    raise InputError(
        f"{path} is an image of {width} x {height}, which the model's input {describe(tensor)} "
        "cannot be: give the values that your firmware computes from it"
    )
