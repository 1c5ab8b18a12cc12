"""The C table by which a kernel reads its operator's options by name, from TFLite's schema."""

from collections.abc import Iterable, Iterator
from typing import Any

from kernelrig.tflite.schema import BUILTIN_CODES, bindings, options_fields, options_table

_KINDS = {
    **dict.fromkeys(("PrependBoolSlot", "PrependInt8Slot"), "KR_BYTE_OPTION"),
    **dict.fromkeys(("PrependInt32Slot", "PrependUint32Slot"), "KR_INT_OPTION"),
    "PrependFloat32Slot": "KR_FLOAT_OPTION",
}


class _Recorder:
    """Stands in for a flatbuffer's builder: the bindings tell it a field's place and type."""

    def __getattr__(self, method: str) -> Any:
        def record(field: int, value: object, default: float) -> None:
            self.seen = method, field, default

        return record


def option_table(operators: Iterable[str]) -> str:
    rows = [row for op in sorted(operators) for row in _rows(op)]
    opening = ['#include "layers/options.h"', "const kr_option_field kr_option_fields[] = {"]
    return "\n".join([*opening, *rows, "{0, 0, 0, KR_INT_OPTION, 0}};\n"])


def _rows(op: str) -> Iterator[str]:
    """Lists and strings are left out, and so are operators with no table of options."""
    try:
        code, table = BUILTIN_CODES[op], options_table(op)
    except KeyError:
        return
    for name, attribute in options_fields(getattr(bindings, f"{table}T")).items():
        recorder = _Recorder()
        getattr(bindings, f"{table}Add{attribute[0].upper()}{attribute[1:]}")(recorder, 0)
        method, field, default = recorder.seen
        if method in _KINDS:
            yield f'{{"{name}", {code}, {field}, {_KINDS[method]}, {float(default)}f}},'
