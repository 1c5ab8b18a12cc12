"""Names and numbers of the TFLite schema, taken from LiteRT's generated bindings."""

import functools
import re
import struct
from typing import Any

from ai_edge_litert import schema_py_generated as bindings

__all__ = [
    "BAD_OFFSET",
    "BUILTIN_CODES",
    "BUILTIN_NAMES",
    "IDENTIFIER",
    "bindings",
    "options_fields",
]

IDENTIFIER = b"TFL3"
# The bindings check nothing, so a bad offset surfaces as any of these.
BAD_OFFSET = (struct.error, ValueError, TypeError, IndexError, KeyError, OverflowError)
BUILTIN_CODES: dict[str, int] = {
    name: code for name, code in vars(bindings.BuiltinOperator).items() if name.isupper()
}
BUILTIN_NAMES = {code: name for name, code in BUILTIN_CODES.items()}

_TABLES = {
    name.removesuffix("Options").casefold(): name
    for name in vars(bindings.BuiltinOptions)
    if name.endswith("Options")
}
# Operators whose options table is not named after them.
_SHARED_TABLES = {
    "L2_NORMALIZATION": "L2NormOptions",
    **dict.fromkeys(("AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"), "Pool2DOptions"),
    **dict.fromkeys(("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN"), "ReducerOptions"),
    **dict.fromkeys(("REDUCE_ALL", "REDUCE_ANY", "REDUCE_PROD"), "ReducerOptions"),
    **dict.fromkeys(("RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL", "MULTINOMIAL"), "RandomOptions"),
    "CONV_3D_TRANSPOSE": "Conv3DOptions",
    "UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNNOptions",
}


def options_table(op: str) -> str:
    return _SHARED_TABLES.get(op) or _TABLES[op.replace("_", "").casefold()]


@functools.cache
def options_fields(table: Any) -> dict[str, str]:
    """From the schema's snake-case field names to the attributes of the bindings' class."""
    return {re.sub("(?=[A-Z])", "_", name).lower(): name for name in vars(table())}
