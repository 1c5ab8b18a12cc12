"""Finding a debug probe and its serial port. Never asks, and never guesses between two."""

import logging
import time
from pathlib import Path
from typing import Any

from serial.tools import list_ports

from kernelrig.errors import RigError
from kernelrig.link import clock
from kernelrig.link.stream import LinkLostError


def pyocd_options() -> dict[str, object]:
    """Keeps pyOCD from reading its own files in the working directory, and from leaving that."""
    return {"no_config": True, "project_dir": str(Path.cwd())}


def _connected() -> list[Any]:
    from pyocd.core.helpers import ConnectHelper
    from pyocd.core.session import Session

    # What goes wrong comes as an exception, so pyOCD's log need not reach the terminal.
    if not (log := logging.getLogger("pyocd")).handlers:
        log.addHandler(logging.NullHandler())
    # The USB drivers take their options from the newest session that is still alive.
    _session = Session(None, options=pyocd_options())
    try:
        return list(ConnectHelper.get_all_connected_probes(blocking=False))
    except Exception as error:
        raise RigError(f"pyOCD cannot list the debug probes: {error}") from error


def list_probes() -> dict[str, str]:
    """The description of each probe that is plugged in, by its id."""
    return {probe.unique_id: probe.description for probe in _connected()}


def plain_id(name: str) -> str:
    """A J-Link's USB serial number is its id with zeros before it."""
    return name.strip().casefold().lstrip("0")


def _same_id(one: str, other: str) -> bool:
    return plain_id(one) == plain_id(other)


def find_probe(wanted: str | None, wait: float = 0) -> Any:
    """The probe with just this id, or else the only one. A part of an id could be another's."""
    deadline = clock.now() + wait
    while True:
        probes = _connected()
        found = [probe for probe in probes if wanted is None or _same_id(probe.unique_id, wanted)]
        if found or clock.now() >= deadline:
            break
        time.sleep(0.2)
    if len(found) == 1:
        return found[0]
    if not probes:
        raise RigError(
            "no debug probe was found: check the USB cable. A J-Link needs SEGGER's software, and "
            "on Linux any probe needs a udev rule (see docs/boards.md)"
        )
    listed = ", ".join(f"{probe.unique_id} ({probe.description})" for probe in probes)
    problem = f"{len(found)} debug probes were found" if found else f"no probe has the id {wanted}"
    raise RigError(f"{problem}: set the target's `probe` to one of {listed}")


def serial_port_of(probe_id: str) -> str:
    """The port whose USB serial number is the probe's id. Of several, its first interface's."""
    ports = [p for p in list_ports.comports() if _same_id(p.serial_number or "", probe_id)]
    if not ports:
        raise LinkLostError(
            f"the probe {probe_id} has no serial port: name the board's in the target's `port`"
        )
    return str(min(ports, key=lambda port: (port.location or "", port)).device)
