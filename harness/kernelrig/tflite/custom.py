"""A custom operator's options, which by convention are a flexbuffer map."""

import contextlib
from collections.abc import Mapping
from typing import Any

from flatbuffers import flexbuffers

from kernelrig.tflite.schema import BAD_OFFSET

_MAX_MAP_BYTES = 4096


class CustomOptions(dict[str, Any]):
    """The numbers, flags, strings, blobs and flat lists of a map that was read.

    `raw` is what gets written back: TFLM finds a value by its position among the keys, so no
    entry may be lost, and bytes that are no map are the operator's own affair.
    """

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        if len(raw) <= _MAX_MAP_BYTES:
            with contextlib.suppress(*BAD_OFFSET):
                self.update(_entries(raw))


def custom_bytes(options: Mapping[str, Any]) -> bytes:
    if isinstance(options, CustomOptions):
        return options.raw
    return bytes(flexbuffers.Dumps(dict(options))) if options else b""


def _entries(raw: bytes) -> dict[str, Any]:
    entries = flexbuffers.GetRoot(raw).AsMap
    # Offsets can repeat, so a few bytes could otherwise stand for millions of values.
    room = len(raw) - len(entries)
    found = {}
    for i in range(len(entries) if room > 0 else 0):
        key, value = entries.Keys[i].AsKey, entries.Values[i]
        if value.IsNumeric or value.IsBool or value.IsString or value.IsBlob:
            found[key] = value.Value
        elif items := _list(value):
            room -= len(items)
            if room >= 0 and all(items[j].IsNumeric or items[j].IsBool for j in range(len(items))):
                found[key] = items.Value
    return found


def _list(value: Any) -> Any:
    if value.IsTypedVector:
        return value.AsTypedVector
    if value.IsFixedTypedVector:
        return value.AsFixedTypedVector
    return value.AsVector if value.IsVector and not value.IsMap else None
