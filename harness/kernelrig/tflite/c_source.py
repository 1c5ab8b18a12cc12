"""The arrays that C source defines, as `xxd -i` and the tools that imitate it write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from kernelrig.errors import InputError
from kernelrig.tflite.graph import Array

MAX_SOURCE_BYTES = 128 << 20

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\n]*+|/\*.*?(?:\*/|\Z)", re.DOTALL)
_DIRECTIVE = re.compile(r"^[ \t]*+#[ \t]*+(\w*)(?:[^\n\\]|\\.)*+", re.MULTILINE | re.DOTALL)
_STATEMENT = re.compile(rf'(?:{_STRING}|[^;"]++)++', re.DOTALL)
_INITIALISER = re.compile(r'=\s*+(?=[{"])|(?<=\])\s*+(?=\{)')
_TYPE_BYTES = {"int16_t": 2, "short": 2, "q15_t": 2, "int32_t": 4, "q31_t": 4}
_WIDE_TYPE = re.compile(rf"\bu?({'|'.join(_TYPE_BYTES)})\b")
_CAST = re.compile(r"\([a-z][\w ]{0,30}\)")
_WHOLE = re.compile(r"([-+]?)(?:0x([0-9a-f]{1,16})|0b([01]{1,64})|(0[0-7]{1,22})|(\d{1,20}))[ul]*")
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(.))", re.DOTALL)
_ESCAPED = dict(zip(b"abtnvfr", range(7, 14), strict=True))
_BRANCH = "@"
"""Stands for a line such as `#ifdef` or `#else`."""


@dataclass(frozen=True)
class CArray:
    name: str
    values: Array
    """Flat, as float64."""
    is_bits: bool
    """Every element is written in hexadecimal, or is a character of a string."""
    element_bytes: int
    """As far as the declaration says; otherwise 1."""

    def content(self) -> bytes | None:
        """Its bytes in a little-endian memory. None if the elements are no such integers."""
        span, values = 256.0**self.element_bytes, self.values
        if not ((values == np.rint(values)) & (values >= -span / 2) & (values < span)).all():
            return None
        return (values % span).astype(f"<u{self.element_bytes}").tobytes()


def c_arrays(text: str, source: object) -> list[CArray]:
    """Those whose elements are all literal numbers. A bare list, as for #include, is one too."""
    code = _STRING_OR_COMMENT.sub(lambda found: found[0] if found[0][0] == '"' else " ", text)
    code = _DIRECTIVE.sub(lambda found: _BRANCH * found[1].startswith(("if", "el")), code)
    arrays = list(_defined(code, source))
    bare = None if arrays else _listed("", code.strip(f"{_BRANCH} \t\r\n"), 1)
    return [bare] if bare else arrays


def _defined(code: str, source: object) -> Iterator[CArray]:
    for statement in _STATEMENT.findall(code):
        if not (start := _INITIALISER.search(statement)):
            continue
        head, body = statement[: start.start()][-400:], statement[start.end() :]
        name = (re.findall(r"(\w+)\s*\[", head) or re.findall(r"\w+", head) or [""])[-1]
        if body.lstrip("{ \t\r\n").startswith('"'):
            yield CArray(name, _characters(body), True, 1)
            continue
        bits = _WIDE_TYPE.findall(head)
        array = _listed(name, body.replace(_BRANCH, " "), _TYPE_BYTES[bits[-1]] if bits else 1)
        if array and _BRANCH in body:
            raise InputError(f"{source}: the elements of {name} depend on an #if: keep one branch")
        if array and body.count("{") > body.count("}"):
            raise InputError(f"{source} ends in the middle of the array {name}: copy it again")
        if array:
            yield array


def _listed(name: str, body: str, element_bytes: int) -> CArray | None:
    words = re.sub(r"[{},]", " ", _CAST.sub(" ", body.casefold())).split()
    try:
        # A model has millions of elements, and few that differ.
        numbers = {word: _number(word) for word in set(words)}
    except ValueError:
        return None
    values = np.fromiter(map(numbers.__getitem__, words), float, len(words))
    is_bits = all(word.startswith("0x") for word in numbers)
    return CArray(name, values, is_bits, element_bytes) if words else None


def _number(word: str) -> float:
    if not (found := _WHOLE.fullmatch(word)):
        return float(word.removesuffix("f"))
    sign, *digits = found.groups()
    spelt = zip(digits, (16, 2, 8, 10), strict=True)
    return next(int(sign + each, base) for each, base in spelt if each)


def _characters(body: str) -> Array:
    def unescaped(found: re.Match[bytes]) -> bytes:
        if found[3]:
            return b"" if found[3] == b"\n" else bytes([_ESCAPED.get(found[3][0], found[3][0])])
        return bytes([int(found[1], 16) if found[1] else int(found[2], 8) & 255])

    pieces = re.findall(_STRING, body, re.DOTALL)
    content = b"".join(_ESCAPE.sub(unescaped, piece[1:-1].encode()) for piece in pieces)
    return np.frombuffer(content, np.uint8).astype(float)
