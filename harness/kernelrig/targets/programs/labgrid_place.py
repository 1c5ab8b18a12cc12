"""Holds a labgrid place, and works its drivers on request. Tried with labgrid 26.0.

It is a process of its own because labgrid keeps one session for a process, and so that the place
is released however kernelrig ends: even a kill closes this process's standard input.
"""

import asyncio
import contextlib
import getpass
import os
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection
from typing import Any

import grpc
import pexpect
from labgrid import Environment, target_factory
from labgrid.exceptions import NoDriverFoundError
from labgrid.remote.client import start_session
from labgrid.remote.generated import labgrid_coordinator_pb2 as messages
from labgrid.remote.generated.labgrid_coordinator_pb2_grpc import CoordinatorStub
from labgrid.resource.remote import RemotePlaceManager

_POLL = 0.25
_RPC_SECONDS = 20
_RESERVED = "+"
"""labgrid's name for the place that the reservation in LG_TOKEN was given."""


class FarmPlace:
    def __init__(self, held: contextlib.ExitStack) -> None:
        self._held = held

    def acquire(self, path: str, role: str, tags: dict[str, str], wait: float) -> str:
        # Two runs of one user must not pass for one another.
        user = os.environ.get("LG_USERNAME") or getpass.getuser()
        os.environ["LG_USERNAME"] = f"{user}-kernelrig-{os.getpid()}"
        if tags:
            os.environ["LG_PLACE"] = _RESERVED
        environment = Environment(path)
        named = _named_place(environment, role)
        if tags and named != _RESERVED:
            raise ValueError("with `tags`, give the RemotePlace `name: !template $LG_PLACE`")
        default = os.environ.get("LG_COORDINATOR", "127.0.0.1:20408")
        address = environment.config.get_option("coordinator_address", default)
        manager = RemotePlaceManager.get()
        session = manager.session = start_session(address, extra={"env": environment})
        manager.loop = session.loop
        if tags and not any(_fits(place, tags) for place in session.places.values()):
            raise ValueError(f"the coordinator at {address} has no place with the tags {tags}")
        name = self._queue(session, tags or {"name": session.get_place(named).name}, wait)
        self._target = environment.get_target(role)
        self._held.callback(environment.cleanup)
        return name

    def _queue(self, session: Any, tags: dict[str, str], wait: float) -> str:
        """Through a reservation, so that each of the farm's users gets their turn."""

        def call(method: str, **fields: object) -> Any:
            request = getattr(messages, f"{method}Request")(**fields)
            return session.loop.run_until_complete(
                getattr(session.stub, method)(request, timeout=_RPC_SECONDS)
            )

        # A signal may break the session's event loop, so what must be undone does not need it.
        undo = CoordinatorStub(self._held.enter_context(grpc.insecure_channel(session.address)))
        filters = {"main": messages.Reservation.Filter(filter=tags)}
        token = os.environ["LG_TOKEN"] = call(
            "CreateReservation", filters=filters
        ).reservation.token
        cancel = messages.CancelReservationRequest(token=token)
        self._held.callback(undo.CancelReservation, cancel, timeout=_RPC_SECONDS)
        deadline, told = time.monotonic() + wait, False
        while not (given := call("PollReservation", token=token).reservation.allocations):
            busy = [place for place in session.places.values() if _fits(place, tags)]
            users = ", ".join(
                f"{each.acquired or 'a reservation'} has {each.name}" for each in busy
            )
            if time.monotonic() > deadline:
                raise TimeoutError(f"no place came free in {wait:g} s ({users}): raise `wait`")
            if not told:
                print(f"{users}: waiting up to {wait:g} s", file=sys.stderr)
                told = True
            session.loop.run_until_complete(asyncio.sleep(_POLL))
        name: str = given["main"]
        owner = f"{session.gethostname()}/{session.getuser()}"
        release = messages.ReleasePlaceRequest(placename=name, fromuser=owner)
        self._held.callback(undo.ReleasePlace, release, timeout=_RPC_SECONDS)
        call("AcquirePlace", placename=name)
        session.loop.run_until_complete(session.sync_with_coordinator())
        return name

    def _driver(self, protocol: str) -> Any:
        """None if the environment has no such driver."""
        with contextlib.suppress(NoDriverFoundError):
            return self._target.get_driver(protocol)

    def flash(self, elf: str) -> None:
        if power := self._driver("PowerProtocol"):
            power.on()
        self._target.get_driver("BootstrapProtocol").load(elf)

    def reset(self) -> None:
        if driver := self._driver("ResetProtocol"):
            driver.reset()
        elif power := self._driver("PowerProtocol"):
            power.cycle()

    def open(self) -> int:
        """Gives the console's baud rate."""
        self._console = self._target.get_driver("ConsoleProtocol")
        return int(getattr(getattr(self._console, "port", None), "speed", 115200))

    def close(self) -> None:
        self._target.deactivate(self._console)

    def write(self, data: bytes) -> None:
        self._console.write(data)

    def read(self) -> bytes:
        data = bytearray()
        # A raw socket gives a byte at a time.
        with contextlib.suppress(pexpect.TIMEOUT):
            data += self._console.read(timeout=0.02)
            while len(data) < 4096 and not data.endswith(b"\0"):
                data += self._console.read(timeout=0.02)
        return bytes(data)


def _fits(place: Any, tags: dict[str, str]) -> bool:
    return bool(tags.items() <= (place.tags | {"name": place.name}).items())


def _named_place(environment: Any, role: str) -> str:
    if not (config := environment.config.get_targets().get(role)):
        raise ValueError(f"{environment.config_file} has no target {role}: check `role`")
    places = list(target_factory.normalize_config(config)[0].get("RemotePlace", ()))
    if len(places) != 1:
        raise ValueError(f"the target {role} of {environment.config_file} needs one RemotePlace")
    return str(places[0])


def _serve(place: FarmPlace, connection: Connection) -> None:
    while True:
        request, *arguments = connection.recv()
        try:
            why, value = None, getattr(place, request)(*arguments)
        except Exception as error:
            words = error.details() if isinstance(error, grpc.RpcError) else str(error)
            why, value = words or type(error).__name__, None
        connection.send((why, value))


def main() -> None:
    ending = threading.Event()

    def end(*_: object) -> None:
        if not ending.is_set():
            ending.set()
            raise SystemExit

    def watch_parent() -> None:
        os.read(0, 1)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)

    signal.signal(signal.SIGTERM, end)
    threading.Thread(target=watch_parent, daemon=True).start()
    try:
        with contextlib.ExitStack() as held:
            try:
                _serve(FarmPlace(held), Connection(int(sys.argv[1])))
            except (EOFError, OSError, SystemExit):
                ending.set()
    except Exception as error:
        print(f"the labgrid place may still be held: {error}", file=sys.stderr)
    # The session's tasks are still pending, and would each complain of it.
    os._exit(0)


if __name__ == "__main__":
    main()
