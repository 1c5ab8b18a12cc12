"""A board behind a pty, with a cable that is as noisy, slow or loose as a test wants."""

import contextlib
import math
import os
import random
import select
import subprocess
import termios
import threading
import time
import tty
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from kernelrig.toolchain.build import build
from kernelrig.toolchain.settings import BuildSettings

Filter = Callable[[bytes], bytes]

_BOARD = Path(__file__).parent / "link" / "board"
_RESTART_AND_UNPLUG = 11


def board_image(
    operators: Sequence[str] = (), flags: Sequence[str] = (), sources: Sequence[Path] = ()
) -> Path:
    """tests/link/board/main.c, with the builtin engine."""
    link = ["-no-pie", "-Wl,--wrap=kr_engine_invoke", f"-Wl,{_BOARD / 'build_id.ld'}"]
    keys = {"board": str(_BOARD), "cpu": "host", "compiler": "gcc", "operators": operators}
    return build(
        BuildSettings.model_validate(keys | {"flags": [*link, *flags], "sources": sources})
    ).path


class Noise:
    """Flips, drops or doubles one byte in `rarity`, at places that depend on the seed alone."""

    def __init__(self, seed: int, rarity: int = 5000) -> None:
        self.faults = 0
        self._random = random.Random(seed)
        self._rarity = rarity
        self._clean = self._gap()

    def _gap(self) -> int:
        return int(self._random.expovariate(-math.log1p(-1 / self._rarity)))

    def __call__(self, data: bytes) -> bytes:
        spoilt = bytearray()
        while self._clean < len(data):
            byte = data[self._clean]
            flipped = byte ^ 1 << self._random.randrange(8)
            spoilt += data[: self._clean] + bytes(self._random.choice([[flipped], [], [byte] * 2]))
            data, self._clean = data[self._clean + 1 :], self._gap()
            self.faults += 1
        self._clean -= len(data)
        return bytes(spoilt + data)


class Wire:
    """One direction. Each piece arrives when its last byte would."""

    _PIECE = 64

    def __init__(self, baud: int | None, latency: float) -> None:
        self.filter: Filter = lambda data: data
        self.count = 0
        self.pieces: deque[tuple[float, bytes]] = deque()
        self._seconds_per_byte = 10 / baud if baud else 0.0
        self._latency = latency
        self._free = 0.0

    def put(self, data: bytes) -> None:
        self.count += len(data)
        data = self.filter(data)
        self._free = max(self._free, time.monotonic())
        size = self._PIECE if self._seconds_per_byte else 4096
        for at in range(0, len(data), size):
            piece = data[at : at + size]
            self._free += len(piece) * self._seconds_per_byte
            self.pieces.append((self._free + self._latency, piece))

    def deliver(self, descriptor: int) -> None:
        while self.pieces and self.pieces[0][0] <= time.monotonic():
            due, piece = self.pieces.popleft()
            # As on a UART, what nobody takes is lost.
            with contextlib.suppress(BlockingIOError, BrokenPipeError):
                if rest := piece[os.write(descriptor, piece) :]:
                    self.pieces.appendleft((due, rest))


class Cable:
    """Runs `program` in `folder`, again whenever it exits or a file `reset` appears there."""

    def __init__(
        self, program: Path, folder: Path, baud: int | None = None, latency: float = 0
    ) -> None:
        self.port = folder / "tty"
        self.to_board, self.from_board = Wire(baud, latency), Wire(baud, latency)
        self.boots = 0
        self.turns = 0
        """How often the host has spoken after the board."""
        self._program, self._folder = program, folder
        self._loose = self._stopped = False
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self) -> Self:
        self._boot()
        self._plug()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.pull()

    def pull(self) -> None:
        """The board and its port go for good."""
        if not self._stopped:
            self._stopped = True
            self._thread.join()
            self._power_off()
            self._unplug()

    def plan(self, letters: str) -> None:
        """What the next invokes do, one letter each: see tests/link/board/main.c."""
        (self._folder / "plan").write_text("." * self.invokes + letters)

    @property
    def invokes(self) -> int:
        ledger = self._folder / "invokes"
        return ledger.stat().st_size if ledger.exists() else 0

    def host_is_at(self, baud: int) -> bool:
        return bool(termios.tcgetattr(self._far)[5] == getattr(termios, f"B{baud}"))

    def wiggle(self) -> None:
        """The port vanishes for a moment, and the board goes on."""
        self._loose = True

    def reset(self) -> None:
        (self._folder / "reset").touch()
        while (self._folder / "reset").exists():
            time.sleep(0.01)

    def _boot(self) -> None:
        pipe = subprocess.PIPE
        self._board = subprocess.Popen([self._program], stdin=pipe, stdout=pipe, cwd=self._folder)
        assert self._board.stdin and self._board.stdout
        self._input, self._output = self._board.stdin.fileno(), self._board.stdout.fileno()
        os.set_blocking(self._input, False)
        self.boots += 1

    def _power_off(self) -> None:
        self._board.kill()
        self._board.communicate()

    def _plug(self) -> None:
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.port.symlink_to(os.ttyname(self._far))

    def _unplug(self) -> None:
        self.port.unlink()
        os.close(self._near)
        os.close(self._far)

    def _serve(self) -> None:
        board_spoke = False
        wires = self.to_board, self.from_board
        while not self._stopped:
            due = min((w.pieces[0][0] for w in wires if w.pieces), default=math.inf)
            wait = max(0, min(due - time.monotonic(), 0.02))
            ready = select.select([self._near, self._output], [], [], wait)[0]
            if self._near in ready:
                self.turns += board_spoke
                board_spoke = False
                self.to_board.put(os.read(self._near, 1 << 16))
            if self._output in ready:
                if data := os.read(self._output, 1 << 16):
                    board_spoke = True
                    self.from_board.put(data)
                else:
                    self._loose |= self._board.wait() == _RESTART_AND_UNPLUG
                    self._power_off()
                    self._boot()
            if (self._folder / "reset").exists():
                self._power_off()
                self._boot()
                (self._folder / "reset").unlink()
            if self._loose:
                self._loose = False
                self._unplug()
                for wire in wires:
                    wire.pieces.clear()
                time.sleep(0.3)
                self._plug()
            self.to_board.deliver(self._input)
            self.from_board.deliver(self._near)
