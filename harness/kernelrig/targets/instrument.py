"""Our end of the instrument that watches an emulator. firmware/instrument has the other."""

import binascii
import functools
import itertools
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from kernelrig.binary.elf import RISCV, Elf, Symbol, read_elf
from kernelrig.binary.helpers import is_helper
from kernelrig.binary.machine_code import MachineCode
from kernelrig.cases.case import Case
from kernelrig.errors import RigError
from kernelrig.files import writing
from kernelrig.link.job import TAGS
from kernelrig.outcome import (
    NULL_BYTES,
    UNALIGNED,
    Access,
    BlockRuns,
    Call,
    Fault,
    Inspection,
    NewCode,
    Outcome,
    Stores,
    StoringLine,
)
from kernelrig.targets.accesses import access_of, by_line, located
from kernelrig.timing.core import CoreTimings
from kernelrig.timing.estimate import Estimator

_TFLM_DISPATCHER = re.compile(r"_ZN6tflite\d+Micro\w*Graph14InvokeSubgraphEi")
_UNWATCHED = ("kr_interrupt", "kr_unwatched")
_FURTHEST_STRAY = 1 << 28
_LEAST_WRAP = 1 << 29
"""No emulated counter wraps around in fewer instructions."""


class Instrument:
    """It outlasts the emulators that a device starts, one after another."""

    def __init__(self, elf: Path, inspection: Inspection, core: CoreTimings | None) -> None:
        """With `core`, an outcome that has `calls` also has an estimate of its cycles."""
        self._elf, self._reads_past, self._core = elf, inspection.reads_past, core
        self._folder = tempfile.TemporaryDirectory(prefix="kernelrig-", ignore_cleanup_errors=True)
        settings = Path(self._folder.name, "settings")
        text = _settings(read_elf(elf), inspection)
        with writing(settings):
            settings.write_text(text, "ascii")
        self.environment = {"KERNELRIG_INSTRUMENT": str(settings)}
        """For the emulator."""
        self._seen = settings.with_suffix(".seen").open("a+b", buffering=0)
        self._position, self._tag = 0, 0
        self._tags = itertools.chain.from_iterable(itertools.repeat(TAGS))
        self._lines: dict[int, dict[bytes, list[list[int]]]] = {}
        self._footprints: dict[int, bytes] = defaultdict(bytes)

    def close(self) -> None:
        self._seen.close()
        self._folder.cleanup()

    def next_tag(self, case: Case) -> int:
        """An odd one asks for the job's stores."""
        return next(self._tags) + case.is_traced

    def completed(self, outcome: Outcome, case: Case, tag: int) -> Outcome:
        """With what was seen during the job that had this tag."""
        self._read()
        lines = self._lines.pop(tag, None)
        is_unseen = "accesses" in outcome.checks and not (lines and lines[b"watched"])
        if is_unseen or (lines is None and outcome.outputs):
            raise RigError("the emulator ran a case, but its instrument saw nothing of it")
        if lines is None:
            return outcome
        if footprint := self._footprints.pop(tag, None):
            outcome = replace(outcome, footprint=footprint)
        if lines[b"ran"] or lines[b"fell"] or lines[b"jumped"]:
            blocks = tuple((start, size) for start, size in lines[b"ran"])
            exits = (
                (end, way == b"jumped") for way in (b"fell", b"jumped") for end, _ in lines[way]
            )
            outcome = replace(outcome, new_code=NewCode(blocks, tuple(exits)))
        if lines[b"call"] and not outcome.stop:
            outcome = self._with_calls(outcome, lines[b"call"], lines[b"block"])
        if lines[b"wrote"]:
            outcome = replace(outcome, stores=(*self._stores(case, lines[b"wrote"]),))
        first, second = ([access_of(n, case) for n in lines[k]] for k in (b"access", b"again"))
        # The second pass knows which buffer a far access strayed from, where the first guessed.
        known = {(each.site, each.caller) for each in second if each.is_far}
        guesses = [each for each in first if each.is_far and (each.site, each.caller) in known]
        accesses = [*second, *(each for each in first if each not in guesses)]
        return self._with_accesses(outcome, accesses) if accesses else outcome

    def _read(self) -> None:
        self._seen.seek(self._position)
        # The emulator may be in the middle of a line for a later job.
        text = b"".join(self._seen.readall().rpartition(b"\n")[:2])
        self._position += len(text)
        for word, *numbers in map(bytes.split, text.splitlines()):
            if word == b"job":
                self._tag = int(numbers[0])
            lines = self._lines.setdefault(self._tag, defaultdict(list))
            if word == b"job":
                # An earlier attempt may have run on a chip that the job before it had spoilt.
                for kind in b"access", b"again", b"call", b"block", b"wrote":
                    lines.pop(kind, None)
            elif word == b"footprint":
                self._footprints[self._tag] += binascii.unhexlify(numbers[0])
            else:
                lines[word].append([*map(int, numbers)])

    @functools.cached_property
    def _code(self) -> MachineCode:
        return MachineCode(read_elf(self._elf))

    @functools.cached_property
    def _estimator(self) -> Estimator | None:
        return Estimator(self._code, self._core) if self._core else None

    def _with_calls(
        self, outcome: Outcome, calls: list[list[int]], blocks: list[list[int]]
    ) -> Outcome:
        code, runs, count = self._code, defaultdict(list), 0
        for call, came_from, start, size, times in sorted(blocks):
            runs[call].append(BlockRuns(came_from, start, size, times))
            count += times * len(code.addresses(start, size))
        made = tuple(
            Call(parent - 1 if parent else None, function, site, bool(flag), times, (*runs[call],))
            for call, parent, function, site, flag, times in sorted(calls)
        )
        # The chip's counter stands, unless there is none or it has wrapped around.
        if outcome.count is not None and outcome.count > count - _LEAST_WRAP // 2:
            count = outcome.count
        cycles = self._estimator.cycles(made) if self._estimator else None
        return replace(outcome, calls=made, count=count, count_unit="instructions", cycles=cycles)

    def _stores(self, case: Case, lines: Iterable[list[int]]) -> Iterator[Stores]:
        from kernelrig.binary.sites import site_and_caller

        for step, index, *runs in lines:
            tensor, under = case.graph.numbered(index), case.draft.in_place
            if under is not None and tensor is case.graph.inputs[under]:
                tensor = case.graph.outputs[0]
            if tensor in case.graph.outputs:
                lengths, addresses = runs[::2], runs[1::2]
                found = {
                    pc: StoringLine(*site_and_caller(self._elf, pc, None))
                    for pc in {*addresses} - {0}
                }
                output = case.graph.outputs.index(tensor)
                yield Stores(step, output, (*lengths,), (*map(found.get, addresses),))

    def _with_accesses(self, outcome: Outcome, accesses: Iterable[Access]) -> Outcome:
        furthest: dict[object, Access] = {}
        for access in accesses:
            key = access.site, access.caller, access.action, access.buffer, access.side
            first = furthest.setdefault(key, access)
            furthest[key] = replace(first, distance=max(first.distance, access.distance))
        allowed = [each for each in furthest.values() if self._is_allowed(each)]
        wrong = by_line(located(a, self._elf) for a in furthest.values() if a not in allowed)
        by_action = {each.action: each for each in reversed(wrong)}
        fault = outcome.stop if isinstance(outcome.stop, Fault) else None
        trapped = by_action.get("access")
        # A null pointer, a misaligned one or a wild one has not strayed from any buffer.
        has_strayed = (
            fault and (fault.address or 0) >= NULL_BYTES and fault.reason not in UNALIGNED
        ) and (trapped and trapped.distance < _FURTHEST_STRAY)
        # A write comes first: it may be what led a later read astray, and it explains any damage.
        found = by_action.get("write") or (trapped if has_strayed else None)
        return replace(
            outcome,
            damage=found or outcome.damage,
            stray_reads=tuple(each for each in wrong if each.action == "read"),
            allowed_reads=tuple(located(each, self._elf) for each in allowed),
        )

    def _is_allowed(self, access: Access) -> bool:
        is_over_read = access.action == "read" and access.side == "after"
        return is_over_read and access.distance <= self._reads_past


def can_follow_calls(elf: Path) -> bool:
    """False for a firmware that has lost its symbols, as by -flto."""
    return {"kr_mailbox", "kr_tell", "kr_engine_invoke"} <= read_elf(elf).named.keys()


def _settings(elf: Elf, inspection: Inspection) -> str:
    parts, defined, named = elf.sections, elf.symbols, elf.named
    if not {"kr_mailbox", "kr_tell"} <= named.keys():
        raise RigError(
            "the firmware has lost the symbols kr_mailbox and kr_tell, through which its "
            "instrument hears of a case: leave stripping out of the target's `flags`"
        )
    start = min(each.address for each in parts if each.is_code)
    end = max(each.address + each.size for each in parts if each.is_code)
    free, stack = named["kr_free_start"].address, named["kr_stack_limit"].address
    functions = [each for each in defined if each.is_function]
    lines = [
        ("wanted", int(inspection.watches), int(inspection.coverage)),
        ("footprints", int(inspection.footprints), 0),
        ("mailbox", named["kr_mailbox"].address, named["kr_mailbox"].size),
        ("teller", named["kr_tell"].address, named["kr_tell"].size),
        ("ram", free, named["kr_free_end"].address - free),
        ("stack", stack, named["kr_stack_top"].address - stack),
        ("core", int(elf.machine == RISCV), int(inspection.traps_unaligned)),
        ("code", start, end - start),
        *(("helper", s.address, s.size) for s in functions if is_helper(s.name)),
        *(("unwatched", s.address, s.size) for s in functions if s.name.startswith(_UNWATCHED)),
        *(("image", each.address, each.size) for each in parts),
        *(_for_calls(named, defined) if inspection.calls else ()),
    ]
    return "".join(f"{word} {first} {second}\n" for word, first, second in lines)


def _for_calls(named: Mapping[str, Symbol], defined: list[Symbol]) -> list[tuple[str, int, int]]:
    if not (invoke := named.get("kr_engine_invoke")):
        raise RigError(
            "the firmware has lost the symbol kr_engine_invoke, at which its instrument starts to "
            "count: leave -flto out of the target's `flags`"
        )
    dispatcher = next((each for each in defined if _TFLM_DISPATCHER.fullmatch(each.name)), invoke)
    # The largest come first, since an assembly routine may have a second entry inside it.
    functions = sorted((each for each in defined if each.is_function), key=lambda each: -each.size)
    return [
        ("invoke", invoke.address, 0),
        ("dispatcher", dispatcher.address, 0),
        *(("function", each.address, each.size) for each in functions),
    ]
