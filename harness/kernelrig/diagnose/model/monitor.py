"""The numbers on each line of a serial monitor's text, without the timestamps, tags and noise.

Nothing here knows the right output, so no number is chosen because it happens to match.
"""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

MAX_LINES = 200_000

_COLOUR = re.compile(r"(?:\x1b|\u241b|\^\[|\\033|\\x1b)\[[\d;?]*[a-z]|\[[01](?:;\d\d)?m")
_CLOCK = r"(?:\d{2,4}[-/.]\d\d[-/.]\d{2,4}[ t])?\d{1,4}:\d\d:\d\d(?:[.:]\d+(?:,\d{3}(?=\]))?)?"
_MISLEADING_TAG = r"(?: [\w.]{0,20}(?:loop|time|frame|sample|count|input)\w{0,20}:)?"
_STAMP = re.compile(
    r"\s*(?:"
    + "|".join(
        (
            rf"[\[(]?{_CLOCK}z?[\])]?(?: ?[ap]m\b)?\s*(?:-?>|[-|:,] )?",  # Arduino, Zephyr
            r"\d{1,4}:\d\d\.\d+\s*(?:-?>)?",
            rf"[iwedv] \([\d:. -]{{1,30}}\){_MISLEADING_TAG}",  # ESP-IDF
            rf"<(?:inf|wrn|err|dbg|info|debug|warning|error)>{_MISLEADING_TAG}",  # Zephyr, nRF5
            r"(?<![^\n])[iwed]:(?= +[a-z])",  # Zephyr's minimal log
            r"\w{1,40}\(\):",  # The name of a function
            r"[\d.]{1,20} ?[mu]?s *(?:-?>|[-|:,] )",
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
    r"[mun\u00b5\u03bc]?s(?:ec(?:ond)?s?)?|m(?:illi|icro)\w+|[km]i?b|bytes|[km]?hz|cycles|ticks|fps|"
    r"values|elements|classes"
)
# One of these words names a single number, which is no output of a model.
_TIME = re.compile(
    r"t|ts|ms|us|dt|\w{0,9}time\w*|timing|millis|micros|ticks?|took|elapsed|latency|duration|"
    r"cycles|dsp|fps|count|iter|iteration|loop|frame|sample|seq"
)
# Nor is any number that follows one of these.
_OTHER = re.compile(
    r"arena|heap|stack|memory|ram|used|bytes|sizes?|len|length|dims?|dimensions|shape|rank|type|"
    r"scale|point|zp|offset|number|num|version|status|baud|rate|inputs?|features|threshold|"
    r"expected|golden|argmax|idx|index|id|addr|address"
)
_COUNTED = re.compile(r"(?:run|step|iter|iteration|loop|frame|sample|invoke|inference) #?\d+ ?:")
_ASIDE = re.compile(r"(?<=[\d%]) \([-+]?[\d.]{1,40} ?%?\)")
"""The same value in other units, as in `11 (4.79)`."""
_RAW = re.compile(r"raw|q|int|quanti[sz]ed")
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
    is_value: bool
    """It follows a colon or an equals sign, and so is not just part of a sentence."""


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
                columns = [] if re.search("[:=]", body) else re.split(r"[,;\t]", body.strip())
            elif len(columns) == len(line.numbers) > 1 and not line.words:
                kept = (
                    n for n, name in zip(line.numbers, columns, strict=True) if not _is_other(name)
                )
                line = replace(line, numbers=tuple(kept))
            yield line


def _parsed(number: int, body: str, is_hex: bool) -> Line:
    numbers: list[Number] = []
    words: list[str] = []
    label, index, uses = "", None, 0
    body = _ASIDE.sub("", body)
    tokens = list(_TOKEN.finditer(body))
    for token, following in itertools.zip_longest(tokens, tokens[1:]):
        found = (_HEX if is_hex else _NUMBER).fullmatch(token["word"] or "")
        if found is None or body[token.end() : token.end() + 1] in (":", "="):
            words += _words(token[0])
            is_unit = uses and (_UNIT.fullmatch(token[0].rstrip(".")) or token[0] == "%")
            if not is_unit and not _COUNTED.fullmatch(token[0]):
                label = f"{'' if uses else label[-80:]} {token[0]}"
                index, uses = _index(token["label"] or ""), 0
            continue
        after, uses = following[0].rstrip(".") if following else "", uses + 1
        names_a_class = _NAMES_A_CLASS.search(" ".join(_words(label))) and index is None
        is_class = names_a_class and uses == 1 and found["number"].isdigit()
        is_class = is_class and not _NUMBER.fullmatch(after)
        if not (_UNIT.fullmatch(after) or _is_other(label, uses) or is_class):
            text = "0x" * is_hex + found["number"]
            before = body[max(0, token.start() - 8) : token.start()].rstrip()
            is_percent = bool(found["percent"]) or after == "%"
            numbers.append(Number(text, is_percent, label, index, before.endswith((":", "="))))
    return Line(number, _likeliest(numbers), tuple(words))


def _index(label: str) -> int | None:
    """A bare `5:` may as well be a time."""
    digits = re.findall(r"(?<![a-z\d.])\d+", label)
    return int(digits[-1]) if digits and re.search(r"[a-z\[]", label) else None


def _likeliest(numbers: list[Number]) -> tuple[Number, ...]:
    """What comes before `scores:` is none of them. Beside `raw` ones, the others say no more."""
    named = (i for i, each in enumerate(numbers) if any(map(_OUTPUT.fullmatch, _words(each.label))))
    numbers = numbers[next(named, 0) :]
    raw = [each for each in numbers if any(map(_RAW.fullmatch, _words(each.label)))]
    return tuple(raw or numbers)


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", text)


def _is_other(label: str, uses: int = 1) -> bool:
    """Whether a number is no output, given how many have followed its label, itself included.

    The label's last telling word decides, as in `output size` and `frame score`.
    """
    for word in reversed(_words(label)):
        if _TIME.fullmatch(word):
            return uses == 1
        if _OTHER.fullmatch(word) or _OUTPUT.fullmatch(word):
            return not _OUTPUT.fullmatch(word)
    return False
