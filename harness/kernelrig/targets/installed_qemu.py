"""What a QEMU on this machine is, and whether it can load our plugin."""

import functools
import re
import subprocess
from typing import NamedTuple

from kernelrig.errors import RigError
from kernelrig.targets.runner_device import EMULATOR_BOOT
from kernelrig.toolchain.instrument_library import instrument_library

NO_DEVICES = ("-nodefaults", "-nic", "none", "-display", "none")
_PLUGIN_VERSIONS = (((11, 1), 7), ((9, 0), 2), ((0, 0), 1))
"""From which release on, QEMU refuses a plugin for an interface older than this."""


class InstalledQemu(NamedTuple):
    program: str
    banner: str
    plugin: tuple[str, ...]
    """The options that load our plugin. Empty if this QEMU cannot."""


@functools.cache
def installed_qemu(program: str) -> InstalledQemu:
    def output(*options: str) -> str:
        try:
            return subprocess.run(
                [program, *options],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=EMULATOR_BOOT,
            ).stdout
        except subprocess.TimeoutExpired:
            raise RigError(
                f"{program} did not end within {EMULATOR_BOOT:g} s when it was tried out with "
                f"{options[0]}: check that the target's `emulator` passes its options to QEMU"
            ) from None

    banner = output("--version").partition("\n")[0]
    found = re.search(r"version (\d+)\.(\d+)", banner)
    release = (int(found[1]), int(found[2])) if found else (0, 0)
    # A build from between two releases may be either side of a change, so each is tried.
    for _, version in sorted(_PLUGIN_VERSIONS, key=lambda each: each[0] > release):
        plugin = f"file={str(instrument_library(version)).replace(',', ',,')}"
        if "kernelrig" in output("-M", "none", *NO_DEVICES, "-plugin", f"{plugin},trial=on"):
            return InstalledQemu(program, banner, ("-plugin", plugin))
    return InstalledQemu(program, banner, ())
