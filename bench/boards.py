"""The smoke suite on every QEMU target under both compilers, and a sample of it in Renode."""

import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import rig
from kernelrig import shipped

# The cores that QEMU lacks, each with a target that runs its code.
STAND_INS = {"m0plus": "m0", "m7-sp": "m7", "m23": "m33", "m33-nodsp": "m33", "m85": "m55"}


def measure(folder: Path, name: str, compiler: str, *options: str, **keys: str) -> bool:
    target = rig.write_yaml(folder / "target.yaml", extends=name, compiler=compiler, **keys)
    name = " as ".join((name, *keys.values()))
    rig.kernelrig("build", "-t", target)
    begun = time.monotonic()
    done = rig.kernelrig("run", "-t", target, *options, out=folder / f"{name}-{compiler}")
    taken = time.monotonic() - begun
    if done.status:
        print(f"{name}, {compiler}: exit {done.status}\n{done.output}")
        return False
    compared = [case for case in done.cases if case["verdict"] != "skipped"]
    too_large = sum("does not fit" in case.get("explanation", "") for case in done.cases)
    instructions = sum(case["count"] for case in compared)
    print(
        f"{name}, {compiler}: {len(compared)} compared, {too_large} too large, "
        f"{instructions} instructions, {taken:.1f} s",
        flush=True,
    )
    return True


def main() -> int:
    passed = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in shipped.names(shipped.TARGETS):
            if name.startswith("qemu-") and not name.endswith("-uart"):
                gcc = "riscv64-unknown-elf-gcc" if "rv32" in name else "arm-none-eabi-gcc"
                passed += [measure(Path(scratch), name, compiler) for compiler in ("zig", gcc)]
            elif name.startswith("renode-"):
                passed.append(measure(Path(scratch), name, "zig", "--cases", "2"))
        for core, host in STAND_INS.items():
            for compiler in ("zig", "arm-none-eabi-gcc"):
                passed += [measure(Path(scratch), f"qemu-{host}", compiler, cpu=f"cortex-{core}")]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
