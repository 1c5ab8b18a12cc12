"""The numbers on each line of a serial monitor's text, without the timestamps, tags and noise.

Nothing here knows the right output, so no number is chosen because it happens to match.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

MAX_LINES = 200_000

_COLOUR = re.compile(r"(?:\x1b|\u241b|\^\[|\\033|\\x1b)\[[\d;?]*[a-z]|\[[01](?:;\d\d)?m")
_CLOCK = r"(?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[ t])?\d{1,4}:\d\d:\d\d(?:[.:]\d+(?:,\d{3}(?=\]))?)?"
_STAMP = re.compile(
    r"\s*(?:"
    + "|".join(
        (
            rf"[\[(]?{_CLOCK}z?[\])]?(?: ?[ap]m\b)?\s*(?:-?>|[-|:,] )?",  # Arduino, Zephyr
            r"\d{1,4}:\d\d\.\d+\s*(?:-?>)?",
            r"[iwedv] \([\d:. -]{1,30}\)",  # ESP-IDF
            r"<(?:inf|wrn|err|dbg|info|debug|warning|error)>|[iwed]:(?= )",  # Zephyr, nRF5
            r"\[ *[a-z][^\]]{0,60}\]:?",  # A level, a tag or a place in the source
            r"[\[(] *\+?[\d.]{1,20} ?[mu]?s?[\])]:?(?= *(?:\[ *[a-z]|[^\s\[(,;]))",
            r"\+?[\d.]{1,20} *(?:-?>|\|(?![^|]*\|))",  # Also SEGGER's RTT viewer
            r"[\d.]{1,20}(?: ?[mu]?s)?(?: -)? +(?=[a-z_][\w ]{1,40}[:=]|score|output|result)",
            r"[\w-]{1,20}:~\$",  # Zephyr's shell
        )
    )
    + ")"
)
_BOOT = re.compile(
    r"\s*(?:ets |rst:|configsip|clk_drv|mode:|load:|entry 0x|ho \d|tail \d|chksum|csum|spiwp|"
    r"esp-rom|build:|saved pc|\*\*\* |--- |backtrace|(?:boot(?:\.\w+)?|cpu_start|heap_init|"
    r"esp_image|spi_flash|app_init|app_start|efuse_init|main_task|sleep(?:_gpio)?|(?:esp_|octal_|"
    r"quad_)?psram|spiram|gpio|wifi(?:_init)?|phy_init|cam_hal|camera|sccb|task_wdt|coexist): )"
)
_TOKEN = re.compile(
    r"(?P<label>(?:[a-z_][\w.-]{0,60}+ ?(?:\[\d{1,9}\] ?){1,4}|[a-z_][\w.-]{0,60}+ #?\d{1,9} ?"
    r"(?:\([\w -]{1,40}\))?|\[\d{1,9}\] ?|(?<![\w.+-])\d[\w.]{0,20}+ ?)[:=]"
    r"|[a-z_][\w.-]{0,60}+(?:\[\d{1,9}\])++)"
    r"|(?P<word>[^\s,;|()\[\]{}<>\"':=]++)"
)
_NUMBER = re.compile(
    r"(?P<number>0x[0-9a-f]{1,16}|[-+]?(?:(?:\d{1,400}\.?\d{0,400}|\.\d{1,400})(?:e[-+]?\d{1,3})?"
    r"|inf|nan))(?:(?<!x)f|\.)?(?P<percent>%)?"
)
_HEX = re.compile(r"(?:0x)?(?P<number>[0-9a-f]+)(?P<percent>)")
_DUMP = re.compile(r"^\s*(?:0x)?[0-9a-f]{4,8}(?::\s+|  +)(?=[0-9a-f]{2}\b)|\s\|.*")
_UNIT = re.compile(
    r"[mun\u00b5\u03bc]?s(?:ec(?:ond)?s?)?|m(?:illi|icro)\w+|[km]i?b|bytes|[km]?hz|cycles|ticks|fps"
)
# A number that one of these words names is no output of a model.
_OTHER = re.compile(
    r"t|ts|ms|us|dt|\w*time\w*|timing|millis|micros|ticks?|took|elapsed|latency|duration|cycles|"
    r"dsp|fps|arena|heap|stack|memory|ram|free|used|bytes|sizes?|len|length|dims?|dimensions|"
    r"shape|rank|type|scale|zero|zp|offset|count|number|num|version|status|baud|rate|inputs?|"
    r"features|iter|iteration|loop|run|step|frame|sample|seq|threshold|expected|golden|argmax|"
    r"idx|index|id|addr|address"
)
_NAMES_A_CLASS = re.compile(r"(?:class|label|digit|category|predicted|prediction)$")
_OUTPUT = re.compile(
    r"scores?|out|outputs?|probs?|probabilit(?:y|ies)|preds?|predictions?|results?|logits?|"
    r"confidences?|heard|detected|y"
)
_ONE_OF_THEM = re.compile(r"top|best|max|highest|winner|heard|detected|predicted")
_SEVERAL = re.compile(r"scores|outputs|probs|probabilities|logits")


@dataclass(frozen=True)
class Number:
    text: str
    """In lower case, and with 0x if it is hexadecimal."""
    is_percent: bool
    label: str
    index: int | None
    """Of the output's element, where the label has one."""


@dataclass(frozen=True)
class Line:
    number: int
    numbers: tuple[Number, ...]
    words: tuple[str, ...]
    """All its others, without digits, so that each turn of a loop has the same."""

    @property
    def names_output(self) -> bool:
        return any(map(_OUTPUT.fullmatch, self.words))

    @property
    def names_the_top(self) -> bool:
        return len(self.numbers) == 1 and any(map(_ONE_OF_THEM.fullmatch, self.words))

    @property
    def names_several(self) -> bool:
        return any(map(_SEVERAL.fullmatch, self.words))


def monitor_lines(text: str, is_hex: bool = False) -> Iterator[Line]:
    """Those that are not blank. `is_hex` takes numbers without 0x for hexadecimal."""
    columns: list[str] = []
    for number, raw in enumerate(text.casefold().replace("\N{MINUS SIGN}", "-").split("\n"), 1):
        body = re.split(r"(?:^|\s)#(?!\d)", _COLOUR.sub("", raw), maxsplit=1)[0]
        start = 0
        while stamp := _STAMP.match(body, start):
            start = stamp.end()
        body = body[start:]
        if _BOOT.match(body):
            yield Line(number, (), ())
        elif body.strip(' \t,;"[]{}'):
            line = _parsed(number, _DUMP.sub("", body) if is_hex else body, is_hex)
            if not line.numbers:
                columns = re.split(r"[,;\t]", body.strip())
            elif len(columns) == len(line.numbers) > 1 and not line.words:
                kept = (
                    n for n, name in zip(line.numbers, columns, strict=True) if not _is_other(name)
                )
                line = replace(line, numbers=tuple(kept))
            yield line


def _parsed(number: int, body: str, is_hex: bool) -> Line:
    numbers: list[Number] = []
    words: list[str] = []
    label, index, is_named = "", None, False
    tokens = list(_TOKEN.finditer(body))
    for token, following in zip(tokens, [*tokens[1:], None], strict=True):
        found = (_HEX if is_hex else _NUMBER).fullmatch(token["word"] or "")
        if found is None or body[token.end() : token.end() + 1] in (":", "="):
            words += _words(token[0])
            if (_UNIT.fullmatch(token[0].rstrip(".")) and is_named) or token[0] == "%":
                continue
            label = f"{'' if is_named else label[-80:]} {token[0]}"
            digits = re.findall(r"(?<![a-z\d.])\d+", token["label"] or "")
            index, is_named = (
                int(digits[-1]) if digits and re.search("[a-z[]", token[0]) else None,
                False,
            )
            continue
        is_first, is_named = not is_named, True
        after = following[0].rstrip(".") if following else ""
        is_class = is_first and _NAMES_A_CLASS.search(" ".join(_words(label))) and index is None
        is_class = is_class and found["number"].isdigit() and not _NUMBER.fullmatch(after)
        if not (_UNIT.fullmatch(after) or _is_other(label) or is_class):
            text = "0x" * is_hex + found["number"]
            numbers.append(Number(text, bool(found["percent"]) or after == "%", label, index))
    return Line(number, tuple(numbers), tuple(words))


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", text)


def _is_other(label: str) -> bool:
    """The last word that says anything decides, as in `input size` and `run 3 score`."""
    for word in reversed(_words(label)):
        if _OTHER.fullmatch(word) or _OUTPUT.fullmatch(word):
            return not _OUTPUT.fullmatch(word)
    return False
