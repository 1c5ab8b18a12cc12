"""The second process: makes the cases of one source, some way ahead of the run."""

import contextlib
import gc
import importlib
import os
import pickle
import queue
import sys
import threading
import time
from collections.abc import Iterator

from kernelrig.cases.case import Case
from kernelrig.cases.maker import PROMPT, Source
from kernelrig.cases.maker.messages import encode
from kernelrig.errors import InputError
from kernelrig.ops.registry import shipped_operators

_BATCH, _BATCHES_AHEAD = 16, 64
_LARGE_BYTES = 1 << 18


def _messages(source: Source) -> Iterator[list[Case] | Exception | None]:
    batch: list[Case] = []
    ending, due = None, time.monotonic() + PROMPT
    try:
        for case in source():
            batch.append(case)
            if len(batch) == _BATCH or time.monotonic() > due:
                yield batch
                batch, due = [], time.monotonic() + PROMPT
    except (InputError, OSError) as error:
        ending = error
    yield batch
    yield ending


def _finish(cases: list[Case]) -> None:
    """Does what the run's own process would have to, since that is now the slower one."""
    # That process will meet the same error.
    with contextlib.suppress(InputError):
        for case in cases:
            _ = case.digest, case.outputs


def _write(outbox: "queue.Queue[bytes]") -> None:
    with contextlib.suppress(OSError):
        while True:
            sys.stdout.buffer.write(outbox.get())
            sys.stdout.buffer.flush()
            outbox.task_done()
    # The run is over.
    os._exit(0)


def main() -> None:
    gc.set_threshold(50_000)
    importlib.import_module(sys.argv[1])
    shipped_operators()
    gc.freeze()
    if not (request := sys.stdin.buffer.read()):
        return
    outbox: queue.Queue[bytes] = queue.Queue(_BATCHES_AHEAD)
    threading.Thread(target=_write, args=(outbox,), daemon=True).start()
    for message in _messages(pickle.loads(request)):
        if isinstance(message, list) and outbox.full():
            _finish(message)
        outbox.put(data := encode(message))
        if len(data) > _LARGE_BYTES:
            outbox.join()
    outbox.join()


main()
