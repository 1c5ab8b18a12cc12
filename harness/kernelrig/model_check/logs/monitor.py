"""The numbers on each line of a serial monitor's text, without the timestamps, tags and noise.

Nothing here knows the right output, so no number is chosen because it happens to match.
"""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

MAX_LINES = 200_000

_COLOUR = re.compile(
    r"(?:\x1b|\u241b|\^\[|\\033|\\x1b)\[[\d;?]*[a-z]|\[[01](?:;\d\d)?m|[\u240a\u240d]"
)
_DATE = r"\d{2,4}[-/.]\d\d[-/.]\d{2,4}[ t]|[a-z]{3} +\d\d? "
_CLOCK = rf"(?:{_DATE})?\d{{1,4}}:\d\d:\d\d(?:[.:]\d+(?:,\d{{3}}(?=\]))?)?(?:z|[-+]\d\d:\d\d)?"
_MISLEADING_TAG = r"(?: [\w.]{0,20}(?:loop|time|frame|sample|count|input)\w{0,20}:)?"
# These cannot be taken for numbers of the firmware's own.
_PLAIN_STAMPS = (
    rf"[\[(]?{_CLOCK}[\])]?(?: ?[ap]m\b)?\s*(?:-?>|[-|:,] )?",  # Arduino, Zephyr
    rf"[iwedv] \([\d:. -]{{1,30}}\){_MISLEADING_TAG}",  # ESP-IDF
    rf"<(?:inf|wrn|err|dbg|info|debug|warning|error)>{_MISLEADING_TAG}",  # Zephyr, nRF5
)
_PLAIN_START = re.compile(rf"^(?:\s*(?:{'|'.join(_PLAIN_STAMPS)}))+")
_STAMP = re.compile(
    r"\s*(?:"
    + "|".join(
        (
            *_PLAIN_STAMPS,
            r"\d{1,4}:\d\d\.\d+\s*(?:-?>)?",
            r"(?<![^\n])[iwed]:(?= +[a-z])",  # Zephyr's minimal log
            r"[iwed] [\d.]{1,20} +(?=[\w.-]{1,40}: )",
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
    r"quad_)?psram|spiram|gpio|wifi(?:_init)?|phy_init|cam_hal|camera|sccb|task_wdt|coexist):"
    r"(?! *(?:score|out|pred|prob|result)))"
)
_TOKEN = re.compile(
    r"(?P<label>(?:[a-z_][\w.-]{0,60}+ ?(?:\[\d{1,9}\] ?){1,4}|[a-z_][\w.-]{0,60}+ #?\d{1,9} ?"
    r"(?:\([\w -]{1,40}\))?|\[\d{1,9}\] ?|(?<![\w.+-])\d[\w.]{0,20}+ ?)[:=]"
    r"|[a-z_][\w.-]{0,60}+(?:\[\d{1,9}\])++|\[\d{1,9}\](?= +[-+\w]))"
    r"|(?P<word>[^\s,;|()\[\]{}<>\"':=]++)"
)
_NUMBER = re.compile(
    r"(?P<number>0x[0-9a-f]{1,16}|[-+]?(?:(?:\d{1,400}\.?\d{0,400}|\.\d{1,400})(?:e[-+]?\d{1,3})?"
    r"|inf|nan))(?:(?<!x)f|\.)?(?P<percent>%)?"
)
_HEX = re.compile(r"(?:0x)?(?P<number>[0-9a-f]+)(?P<percent>)")
_DUMP = re.compile(r"(?:^|(?<=: ))\s*(?:0x)?[0-9a-f]{4,8}(?::\s+|  +)(?=[0-9a-f]{2}\b)|\s\|.*")
_ONLY_DECIMAL = re.compile(r"(?<![\w>])-\d|(?<![\w.])\d++\.\d")
_RANKED = re.compile(r"\b\d{1,4}\) +(\d{1,9}) +\(([-+\d.e]{1,40})\) +->.*")
"""A rank, a class and its score, as in `0) 7 (0.99) -> cat` of Arm's evaluation kit."""
_LEAD = re.compile(r"\s*[\[(]?(\d{1,9})(?:[\])]|:(?!\d)|\s)")
_UNIT = re.compile(
    r"[mun\u00b5\u03bc]?s(?:ec(?:ond)?s?)?|m(?:illi|icro)\w+|[km]i?b|bytes|[km]?hz|cycles|ticks|fps|"
    r"values|elements|classes"
)
# One of these words names a single number, which is no output of a model.
_TIME = re.compile(
    r"t|ts|ms|us|dt|\w{0,9}time\w*|timing|millis|micros|ticks?|took|elapsed|latency|duration|"
    r"cycles|dsp|fps|count|iter|iteration|loop|frame|sample|seq|epoch"
)
# Nor is any number that follows one of these.
_OTHER = re.compile(
    r"arena|heap|stack|memory|ram|used|bytes|sizes?|len|length|dims?|dimensions|shape|rank|type|"
    r"scale|zeropoint|zp|offset|number|num|version|status|baud|rate|inputs?|features|threshold|"
    r"argmax|idx|index|id|addr|address"
)
# These mark what the output should have been, even in front of a word such as `output`.
_WANTED = re.compile(
    r"exp|expect(?:ed)?|golden|gold|ref|reference|want(?:ed)?|should|truth|python|keras|colab|"
    r"desktop|host|pc"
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
class LogLine:
    number: int
    numbers: tuple[Number, ...]
    words: tuple[str, ...]
    """All its others, without digits, so that each turn of a loop has the same."""
    lead: int | None = None
    """The whole number in front of it, which may be a time or the index of an element."""
    is_heading: bool = False
    """It ends with a colon."""
    drops_value: bool = False
    """Its label alone speaks against a number on it, and could as well be a class's name."""

    @property
    def names_output(self) -> bool:
        return _names_output(self.words, self.words)

    @property
    def names_the_top(self) -> bool:
        return len(self.numbers) == 1 and any(map(_ONE_OF_THEM.fullmatch, self.words))

    @property
    def names_several(self) -> bool:
        return any(map(_SEVERAL.fullmatch, self.words))


def without_stamp(line: str) -> str:
    """A line in lower case, less its colour codes and what is certainly a monitor's stamp."""
    return _PLAIN_START.sub("", _COLOUR.sub("", line))


def monitor_lines(text: str, is_hex: bool = False) -> Iterator[LogLine]:
    """Those that are not blank. `is_hex` takes numbers without 0x for hexadecimal."""
    return _without_wanted(_lines(text, is_hex))


def _lines(text: str, is_hex: bool) -> Iterator[LogLine]:
    columns: list[str] = []
    for number, raw in enumerate(text.casefold().replace("\N{MINUS SIGN}", "-").split("\n"), 1):
        body = re.split(r"(?:^|\s)#(?!\d)", _COLOUR.sub("", raw), maxsplit=1)[0]
        start = last = 0
        while stamp := _STAMP.match(body, start):
            last, start = start, stamp.end()
        lead = _LEAD.match(body, start) or _LEAD.match(body, last)
        # `[expected]` has the form of a tag.
        is_wanted = _is_wanted(" ".join(re.findall(r"\[(\w+)\]", body[:start])))
        body = _RANKED.sub(r"output[\1] = \2", body[start:])
        if is_wanted or _BOOT.match(body) or (is_hex and _ONLY_DECIMAL.search(body)):
            yield LogLine(number, (), ())
        elif body.strip(' \t,;"[]{}'):
            line = _parsed(number, _DUMP.sub("", body) if is_hex else body, is_hex)
            if not line.numbers:
                columns = [] if re.search("[:=]", body) else re.split(r"[,;\t]", body.strip())
            elif len(columns) == len(line.numbers) > 1 and not line.words:
                kept = (
                    n for n, name in zip(line.numbers, columns, strict=True) if not _is_other(name)
                )
                line = replace(line, numbers=tuple(kept))
            is_heading = body.rstrip().endswith(":")
            yield replace(line, lead=int(lead[1]) if lead else None, is_heading=is_heading)


def _without_wanted(lines: Iterable[LogLine]) -> Iterator[LogLine]:
    """Drops the numbers under a heading such as `Expected output:` or `Input:`."""
    block: list[LogLine] | None = None
    for line in lines:
        if not line.numbers:
            words = " ".join(line.words)
            is_title = line.is_heading or (len(line.words) < 4 and not line.drops_value)
            is_other = line.is_heading and not line.names_output and _is_other(words)
            block = [] if is_other or (is_title and _is_wanted(words)) else None
        elif block is not None:
            first = block[0] if block else line
            if (bool(line.words), line.names_output) == (bool(first.words), first.names_output):
                block.append(line)
                line = replace(line, numbers=())
            else:
                block = None
        yield line


def _parsed(number: int, body: str, is_hex: bool) -> LogLine:
    numbers: list[Number] = []
    words: list[str] = []
    label, index, uses, drops_value = "", None, 0, False
    body = re.sub(r"\bovf\b", "inf", _ASIDE.sub("", body))  # As Arduino prints a large float.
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
        if _UNIT.fullmatch(after) or is_class:
            continue
        if _is_other(label, uses):
            drops_value = True
        else:
            text = "0x" * is_hex + found["number"]
            before = body[max(0, token.start() - 8) : token.start()].rstrip()
            is_percent = bool(found["percent"]) or after == "%"
            numbers.append(Number(text, is_percent, label, index, before.endswith((":", "="))))
    if len(numbers) > 1 and not numbers[0].label and numbers[1].label and uses:
        # A bare number in front of labelled ones is a time, as in `1432 INFO -2`.
        del numbers[0]
    return LogLine(number, _likeliest(numbers, words), tuple(words), drops_value=drops_value)


def _index(label: str) -> int | None:
    """A bare `5:` may as well be a time."""
    digits = re.findall(r"(?<![a-z\d.])\d+", label)
    return int(digits[-1]) if digits and re.search(r"[a-z\[]", label) else None


def _likeliest(numbers: list[Number], words: list[str]) -> tuple[Number, ...]:
    """What comes before `scores:` is none of them. Beside `raw` ones, the others say no more."""
    named = (i for i, each in enumerate(numbers) if _names_output(_words(each.label), words))
    numbers = numbers[next(named, 0) :]
    raw = [each for each in numbers if any(map(_RAW.fullmatch, _words(each.label)))]
    return tuple(raw or numbers)


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"zero[ _-]point", "zeropoint", text))


def _names_output(words: Sequence[str], of_line: Sequence[str]) -> bool:
    """Beside a `z`, a `y` is a sensor's axis."""
    return any(_OUTPUT.fullmatch(word) and (word != "y" or "z" not in of_line) for word in words)


def _is_wanted(label: str) -> bool:
    return any(map(_WANTED.fullmatch, _words(label)))


def _is_other(label: str, uses: int = 1) -> bool:
    """Whether a number is no output, given how many have followed its label, itself included.

    The label's last telling word decides, as in `output size` and `frame score`.
    """
    if _is_wanted(label):
        return True
    for word in reversed(_words(label)):
        if _TIME.fullmatch(word):
            return uses == 1
        if _OTHER.fullmatch(word) or _OUTPUT.fullmatch(word):
            return not _OUTPUT.fullmatch(word)
    return False
