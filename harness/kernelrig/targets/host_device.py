"""A runtime of the host, in a worker process so that its crashes are verdicts."""

import base64
import json
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelrig.cases.case import Case
from kernelrig.errors import RigError
from kernelrig.link.frames import Log
from kernelrig.link.job import working_bytes
from kernelrig.link.outcome import Engine, Outcome, Output, Outputs
from kernelrig.link.process import Process
from kernelrig.link.stream import DeviceEndedError
from kernelrig.targets import programs

_PROGRAM = Path(programs.__file__).with_name("host_runtime.py")
_BOOT = 120.0


class _OutlivedError(RigError):
    """The runtime crashed, and the worker is ready for the next case."""


class HostDevice:
    depth = 0

    def __init__(
        self, engine: str, python: str, runtime: str, fills: tuple[int, ...], timeout: float
    ) -> None:
        self._name = engine
        self._command = [python, str(_PROGRAM), runtime]
        self._fills = fills
        self._timeout = timeout
        self._process: Process | None = None
        self._log = Log()
        self._pending = bytearray()
        self.engine = Engine(engine, None, self._start())
        self.provenance: Mapping[str, object] = {}

    def _start(self) -> str:
        self._pending.clear()
        # Idle BLAS threads would spin on the cores that the rig needs.
        self._process = Process(
            self._name, self._command, {"OPENBLAS_NUM_THREADS": "1"}, whole_group=True
        )
        try:
            version = str(self._reply(self._process, _BOOT)["version"])
        except TimeoutError:
            self.close()
            raise RigError(f"{self._command[0]} did not start within {_BOOT:g} s") from None
        except DeviceEndedError as error:
            self.close()
            cause = str(error).splitlines()[-1]
            raise RigError(f"{self._command[0]} cannot run {self._name}: {cause}") from None
        except BaseException:
            self.close()
            raise
        self._log.take()
        return version

    def _reply(self, process: Process, timeout: float) -> Any:
        deadline = time.monotonic() + timeout
        while True:
            text, _, rest = self._pending.partition(b"\0")
            self._log.add(bytes(text))
            del self._pending[: len(text)]
            message, ended, _ = rest.partition(b"\0")
            if ended:
                del self._pending[: len(message) + 2]
                try:
                    reply = json.loads(message)
                except ValueError:
                    raise RigError(f"{self._name} printed bytes that spoilt its reply") from None
                if "crash" in reply:
                    raise _OutlivedError(f"{self._name} {reply['crash']}")
                return reply
            if time.monotonic() > deadline:
                raise TimeoutError
            self._pending += process.read(deadline - time.monotonic())

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.close()

    def expect(self, cases: Iterable[Case]) -> None:
        """The worker gets one case at a time."""

    def run(self, case: Case, meanwhile: Callable[[], object] | None = None) -> Outcome:
        if self._process is None:
            self._start()
        assert self._process is not None
        self._process.write(json.dumps(self._request(case)).encode() + b"\n")
        if meanwhile:
            meanwhile()
        log = ""
        try:
            first = self._reply(self._process, self._timeout)
            log = self._log.take()
            others = [self._reply(self._process, self._timeout) for _ in self._fills[1:]]
            outcome = _outcome(first, others)
        except _OutlivedError as error:
            outcome = Outcome("crash", str(error))
        except TimeoutError:
            self.close()
            outcome = Outcome(
                "hang", f"no result within {self._timeout:g} s (the target's `timeout`)"
            )
        except DeviceEndedError as error:
            self.close()
            outcome = Outcome("crash", str(error))
        # Nothing guards the worker's heap from a kernel that ran on an invalid model.
        if outcome.ending == "ran" and not case.valid:
            self.close()
        later = self._log.take()
        return replace(outcome, log=log or later)

    def _request(self, case: Case) -> dict[str, object]:
        # The wheel says that its arena ran out only in words, so it must never do so.
        tensors = working_bytes(case.graph) if case.valid else 0
        return {
            "model": _text(case.model),
            "arena": (1 << 18) + 16 * (tensors + len(case.model)),
            "variables": sum(node.op == "VAR_HANDLE" for node in case.graph.all_nodes),
            "fills": self._fills,
            "inputs": [
                [(array.dtype.str, array.shape, _text(array.tobytes())) for array in inputs]
                for inputs in case.draft.inputs
            ],
            "reset_before": case.draft.reset_before,
            "outputs": len(case.graph.outputs) if case.valid else 0,
        }


def _text(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _outputs(reply: Any) -> Outputs:
    return tuple(
        tuple(Output(dtype, tuple(shape), base64.b64decode(data)) for dtype, shape, data in step)
        for step in reply["outputs"]
    )


def _outcome(first: Any, others: list[Any]) -> Outcome:
    differing = [other for other in others if other != first]
    return Outcome(
        "refused" if first["refused"] else "ran",
        first["refused"],
        _outputs(first),
        statuses=tuple(first["statuses"]),
        fills_differ=bool(differing),
        second_outputs=_outputs(differing[0]) if differing else (),
        checks=("fills",) if others else (),
    )
