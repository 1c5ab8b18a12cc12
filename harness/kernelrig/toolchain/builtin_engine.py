"""The `builtin` engine's sources, and the table of its kernels."""

import re
from collections.abc import Mapping
from pathlib import Path

from kernelrig.errors import InputError, spelling
from kernelrig.shipped import FIRMWARE
from kernelrig.tflite.schema import BUILTIN_CODES
from kernelrig.toolchain.compiler import cached_file, find_compiler
from kernelrig.toolchain.cpus import CPUS
from kernelrig.toolchain.option_table import option_table
from kernelrig.toolchain.parts import EngineParts
from kernelrig.toolchain.settings import BuildSettings

_FOLDER = FIRMWARE / "engines" / "builtin"
_STOCK_DEFINITION = re.compile(r"^KR_(?:CUSTOM_)?KERNEL\((\w+)\) =", re.MULTILINE)


def builtin_parts(settings: BuildSettings) -> EngineParts:
    if settings.registrations:
        raise InputError("`registrations` chooses among TFLM's kernels: add `engine: tflm`")
    flags, link_flags = _c_library(settings)
    return EngineParts(lambda own: _sources(settings, own), (f"-I{_FOLDER}", *flags), link_flags)


def _c_library(settings: BuildSettings) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The flags to compile and to link with, by which a user's kernel gets the usual headers."""
    if not settings.sources and not settings.libraries:
        return (), ()
    compiler = find_compiler(settings.compiler)
    if compiler.is_zig:
        # After the user's own folders, which may hold a library.
        return (f"-idirafter{FIRMWARE / 'libc'}",) if CPUS[settings.cpu].arch else (), ()
    return (), ("-lm",) if compiler.has_library("libm.a") else ()


def _sources(settings: BuildSettings, own: Mapping[str, str]) -> list[Path]:
    if settings.sources and not own:
        raise InputError(
            f"no file in `sources` defines a kernel, so {settings.sources[0].name} would not be "
            "tested: add `KR_KERNEL(OPERATOR) = {...};`, and check any `#if` around it"
        )
    stock_files = {
        op: path
        for path in sorted(_FOLDER.glob("kernels/*.c"))
        for op in _STOCK_DEFINITION.findall(path.read_text("utf-8"))
    }
    every = {*stock_files, *own}
    chosen = {spelling(op, every, "operator in `operators`") for op in settings.operators} or every

    lines = ['#include "model.h"']
    rows = []
    for op in sorted(chosen):
        symbol = own.get(op, f"kr_stock_{op}")
        code = BUILTIN_CODES.get(op, BUILTIN_CODES["CUSTOM"])
        lines.append(f"extern const kr_kernel {symbol};")
        rows.append(f'{{"{op}", {code}, &{symbol}, {str(op not in own).lower()}}},')
    lines += ["const kr_registration kr_registrations[] = {", *rows, "{NULL, 0, NULL, false}};\n"]
    table = cached_file("registrations.c", "\n".join(lines).encode())
    kernels = sorted({stock_files[op] for op in chosen - own.keys()})
    return [*sorted(_FOLDER.glob("*.c")), *kernels, table, *(_helpers(own) if own else ())]


def _helpers(own: Mapping[str, str]) -> list[Path]:
    """What only a user's kernels call: kr_layers.h, and options by name."""
    options = cached_file("option_fields.c", option_table(own).encode())
    return [*sorted(_FOLDER.glob("layers/*.c")), options]
