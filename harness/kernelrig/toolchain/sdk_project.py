"""A whole application for Zephyr or ESP-IDF, which that SDK builds with its own TFLM."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kernelrig.errors import InputError, spelling
from kernelrig.ops.registry import load_operators
from kernelrig.shipped import FIRMWARE
from kernelrig.tflite.schema import BUILTIN_CODES
from kernelrig.toolchain.project import runner_files
from kernelrig.toolchain.tflm_engine import library_header

_TEMPLATES = FIRMWARE / "project"
USUAL_OPERATORS = (
    *("ADD", "AVERAGE_POOL_2D", "CONV_2D", "DEPTHWISE_CONV_2D", "DEQUANTIZE", "FULLY_CONNECTED"),
    *("MAX_POOL_2D", "MUL", "QUANTIZE", "RESHAPE", "SOFTMAX"),
)
"""Those of most networks. Few chips have the flash for all of TFLM's."""


@dataclass(frozen=True)
class _Sdk:
    port: str
    board_setting: str
    """What stands for @BOARD@, with `{}` for the board's name."""
    only_for_tflm: str
    """The file that brings in the SDK's TFLM."""


SDKS = {
    "zephyr": _Sdk("/dev/ttyACM0", ', -b, "{}"', "tflm.conf"),
    "esp-idf": _Sdk("/dev/ttyUSB0", 'CONFIG_IDF_TARGET="{}"\n', "main/idf_component.yml"),
}


def sdk_files(
    name: str, engine: str, operators: Sequence[str], board: str | None, port: str | None
) -> dict[str, bytes]:
    """By path within the application."""
    sdk, folder = SDKS[name], _TEMPLATES / name
    texts = {
        path.relative_to(folder).as_posix(): path.read_text("utf-8")
        for path in folder.rglob("*")
        if path.is_file()
    }
    if engine != "tflm":
        del texts[sdk.only_for_tflm]
    if "tflm.conf" in texts:
        texts["prj.conf"] += texts.pop("tflm.conf")
    texts["kernelrig/kernelrig.cmake"] = (_TEMPLATES / "kernelrig.cmake").read_text("utf-8")
    values = {
        "ENGINE": engine,
        "OPERATORS": " ".join(_linked(operators)) if engine == "tflm" else "",
        "PORT": json.dumps(port or sdk.port, ensure_ascii=False),
        "BOARD": sdk.board_setting.format(_board(name, board)) if board else "",
    }
    files = {
        path: re.sub(r"@([A-Z]+)@", lambda found: values[found[1]], text).encode()
        for path, text in texts.items()
    }
    ours = runner_files(engine, operators)
    if engine == "tflm":
        # These builds of TFLM have a DebugLog of their own, which prints to the console.
        del ours["tflm/log.cc"]
        ours["tflm/kr_tflm.h"] = library_header().encode()
    return files | {f"kernelrig/{path}": content for path, content in ours.items()}


def _linked(operators: Sequence[str]) -> list[str]:
    known = {*BUILTIN_CODES, *load_operators()}
    return sorted({spelling(op, known, "operator") for op in operators} or USUAL_OPERATORS)


def _board(sdk: str, name: str) -> str:
    if sdk == "esp-idf":
        chip = name.strip().lower().replace("-", "")
        if not re.fullmatch(r"esp32[a-z0-9]{0,4}", chip):
            raise InputError(f"--board {name[:100]!r}: give the chip, such as esp32s3")
        return chip
    if not re.fullmatch(r"\w[\w/@.-]{0,200}", name.strip(), re.ASCII):
        raise InputError(f"--board {name[:100]!r}: give a name that `west boards` lists")
    return name.strip()
