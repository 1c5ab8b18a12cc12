"""The `builtin` engine's sources, and the table of its kernels."""

import re
from collections.abc import Iterable
from pathlib import Path

from kernelrig.errors import InputError, spelling, suggestion
from kernelrig.model.schema import BUILTIN_CODES
from kernelrig.ops.registry import load_operators
from kernelrig.shipped import FIRMWARE
from kernelrig.toolchain.compiler import cached_file
from kernelrig.toolchain.parts import EngineParts
from kernelrig.toolchain.recipe import Recipe

_FOLDER = FIRMWARE / "engines" / "builtin"
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_DEFINITION = re.compile(r"\bKR_(CUSTOM_)?KERNEL\s*\(\s*(\w+)\s*\)\s*=")


def builtin_parts(recipe: Recipe) -> EngineParts:
    if recipe.registrations:
        raise InputError("`registrations` chooses among TFLM's kernels: add `engine: tflm`")
    ours = _kernels(sorted(_FOLDER.glob("kernels/*.c")))
    theirs = _kernels(recipe.sources)
    if recipe.sources and not theirs:
        raise InputError(
            f"no file in `sources` defines a kernel, so {recipe.sources[0].name} would not be "
            "tested: add `KR_KERNEL(OPERATOR) = {...};`"
        )
    every = ours | theirs
    chosen = [spelling(op, every, "operator in `operators`") for op in recipe.operators] or every
    stock = {op for op in chosen if op not in theirs}

    lines = ['#include "model.h"']
    rows = []
    for op in sorted(set(chosen)):
        symbol = f"kr_{'stock' if op in stock else 'kernel'}_{op}"
        code = BUILTIN_CODES.get(op, BUILTIN_CODES["CUSTOM"])
        lines.append(f"extern const kr_kernel {symbol};")
        rows.append(f'{{"{op}", {code}, &{symbol}, {str(op in stock).lower()}}},')
    lines += ["const kr_registration kr_registrations[] = {", *rows, "{NULL, 0, NULL, false}};\n"]
    table = cached_file("registrations.c", "\n".join(lines).encode())
    kernels = sorted({ours[op] for op in stock})
    return EngineParts((*sorted(_FOLDER.glob("*.c")), *kernels, table), (f"-I{_FOLDER}",))


def _kernels(sources: Iterable[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for source in sources:
        code = _COMMENT.sub(" ", source.read_text("utf-8", errors="replace"))
        for custom, op in _DEFINITION.findall(code):
            _check_name(source, op, bool(custom))
            if found.setdefault(op, source) != source:
                raise InputError(f"both {found[op]} and {source} define the kernel {op}")
    return found


def _check_name(source: Path, op: str, custom: bool) -> None:
    """Under a misspelt name the user's kernel would never run, and ours would pass in its place."""
    customs = [name for name in load_operators() if name not in BUILTIN_CODES]
    if not custom and op in customs:
        raise InputError(f"{source}: {op} is a custom operator: use KR_CUSTOM_KERNEL({op})")
    if not custom and op not in BUILTIN_CODES:
        raise InputError(f"{source}: TFLite has no operator {op}: {suggestion(op, BUILTIN_CODES)}")
    for name in customs:
        if name != op and name.casefold() == op.casefold():
            raise InputError(f"{source}: write {op} as {name}")
