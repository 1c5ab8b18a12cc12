"""Mechanical mutants of C source. The patterns expect the spacing that clang-format gives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# A valid case passes every KR_ENSURE, so no weakening of one could show.
_LEFT_ALONE = re.compile(r'//[^\n]*|^#[^\n]*|"[^"\n]*"|\bKR_ENSURE\([^;]*;', re.MULTILINE)
_FUNCTION = re.compile(r"^[a-z][^\n(=;]*?(\w+)\(", re.MULTILINE)
_OPERAND = r"\w+(?:(?:->|\.)\w+|\[[^][]*\])*"
_BALANCED = r"(?:[^()\n]|\([^()\n]*\))*"
_COMPARISONS = {"<": "<=", "<=": "<", ">": ">=", ">=": ">", "==": "!=", "!=": "=="}
_ALONG_HEIGHT = ("height", "HEIGHT", "h", "H", "rows", "row", "top", "y")
_ALONG_WIDTH = ("width", "WIDTH", "w", "W", "columns", "column", "left", "x")
_OTHER_AXIS = dict(zip(_ALONG_HEIGHT + _ALONG_WIDTH, _ALONG_WIDTH + _ALONG_HEIGHT, strict=True))

_RULES = (
    *(("comparison", f"(?<= ){old}(?= )", new) for old, new in _COMPARISONS.items()),
    ("off by one", r"(for \(\w+ \w+ = [^,;]+)", r"\1 + 1"),
    ("off by one", r"(; \w+)( <=? )", r"\1 + 1\2"),
    ("height for width", r"dims\[1\]", "dims[2]"),
    ("height for width", r"dims\[2\]", "dims[1]"),
    ("dropped clamp", rf"if \((?={_BALANCED} [<>]=? |!\(){_BALANCED}\)(?= \w)", "if (false)"),
    (
        "dropped clamp",
        rf"(?:(?<=[=:?,] )|(?<=\()|(?<=return )){_OPERAND} [<>]=? {_OPERAND}(?= \?)",
        "false",
    ),
    ("dropped offset", rf" [-+] {_OPERAND}(?=[]),;]| [-+<>=:?])", ""),
)


@dataclass(frozen=True)
class Mutant:
    file: Path
    kind: str
    key: str
    """The file, the function and the changed line: what stays the same when code moves."""
    text: str


def _edits(code: str) -> Iterator[tuple[str, re.Match[str], str]]:
    for kind, pattern, replacement in _RULES:
        for match in re.finditer(pattern, code):
            yield kind, match, match.expand(replacement)
    names = set(re.findall(r"\w+", code))
    # A name that follows a type is being declared, and the swap would not compile.
    for match in re.finditer(r"(?<!_t )(?<!int )\b[a-zA-Z]\w*", code):
        words = match[0].split("_")
        twin = "_".join(_OTHER_AXIS.get(word, word) for word in words)
        if twin != match[0] and twin in names:
            yield "height for width", match, twin


def mutants_of(file: Path) -> list[Mutant]:
    """Each differs from the file in one place inside a function. Some may not compile."""
    source = file.read_text("utf-8")
    code = _LEFT_ALONE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), source)
    found = {}
    for kind, match, replacement in sorted(_edits(code), key=lambda edit: edit[1].start()):
        functions = _FUNCTION.findall(code, 0, match.start())
        if not functions:
            continue
        text = source[: match.start()] + replacement + source[match.end() :]
        line = text[text.rfind("\n", 0, match.start()) + 1 :].partition("\n")[0]
        key = f"{file.name} {functions[-1]}: {line.partition('//')[0].strip()}"
        found[text] = Mutant(file, kind, key, text)
    return list(found.values())
