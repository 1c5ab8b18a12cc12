"""What a QEMU on this machine is, and whether it can load our plugin."""

import functools
import re
import subprocess
from typing import NamedTuple

from kernelrig.targets.runner_device import EMULATOR_BOOT
from kernelrig.toolchain.instrument_library import instrument_library

NO_DEVICES = ("-nodefaults", "-nic", "none", "-display", "none")
_FIRST_WITH_PLUGIN_VERSION_2 = 9


class InstalledQemu(NamedTuple):
    program: str
    banner: str
    plugin: tuple[str, ...]
    """The options that load our plugin. Empty if this QEMU cannot."""


@functools.cache
def installed_qemu(program: str) -> InstalledQemu:
    def output(*options: str) -> str:
        return subprocess.run(
            [program, *options],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=EMULATOR_BOOT,
        ).stdout

    banner = output("--version").partition("\n")[0]
    major = re.search(r"version (\d+)", banner)
    is_later = major and int(major[1]) >= _FIRST_WITH_PLUGIN_VERSION_2
    plugin = f"file={str(instrument_library(2 if is_later else 1)).replace(',', ',,')}"
    works = "kernelrig" in output("-M", "none", *NO_DEVICES, "-plugin", f"{plugin},trial=on")
    return InstalledQemu(program, banner, ("-plugin", plugin) if works else ())
