"""Builds an image for every chip that is built into pyOCD, and counts what became of them."""

import argparse
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from pyocd.target.builtin import BUILTIN_TARGETS

import rig
from chip_images import outside_memory
from kernelrig.errors import InputError, RigError
from kernelrig.targets.load import load_target
from kernelrig.targets.probe.chip_data import chip_data
from kernelrig.targets.probe.chip_image import read_layout
from kernelrig.targets.probe.options import ProbeOptions

REASONS = "watchdog|too little RAM|no room|knows of no RAM|does not give the core|cannot run"


def fate(folder: Path, chip: str, **keys: object) -> str:
    try:
        elf = load_target(str(rig.write_yaml(folder / "t.yaml", chip=chip, **keys))).build()
    except (InputError, RigError) as error:
        reason = re.search(REASONS, str(error))
        return f"refused: {reason[0]}" if reason else f"WRONG: {error}"
    if outside_memory(chip, elf):
        return "WRONG: outside its memory"
    in_ram = read_layout(elf).start in chip_data(chip, ProbeOptions()).ram
    return "built for RAM" if in_ram else "built for flash"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--names", action="store_true", help="list the chips of each kind")
    shows_names = parser.parse_args().names
    fates = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "setup.c").write_text("void kr_chip_setup(void) {}")
        for chip in sorted(BUILTIN_TARGETS):
            first = fate(folder, chip)
            if "watchdog" in first:
                first += f"; with a `setup`, {fate(folder, chip, setup='setup.c')}"
            fates[first].append(chip)
    print(f"{len(BUILTIN_TARGETS)} names, with every operator of the builtin engine:")
    for text, chips in sorted(fates.items()):
        print(f"{len(chips):4}  {text}", *(chips if shows_names else ()))
    return int(any("WRONG" in text for text in fates))


if __name__ == "__main__":
    sys.exit(main())
