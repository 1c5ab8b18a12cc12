"""Writes the inputs of bench/wide.py into the current folder, `scale` times as large as is usual.

    python -m wide_inputs KIND SCALE

It is a process of its own, since a child's peak memory starts at its parent's.
"""

import json
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from dashboard import make_history
from rig import ROOT, write_yaml
from small_models import conv_net, save

OPS = ["CONV_2D", "FULLY_CONNECTED", "ADD", "SOFTMAX", "MAX_POOL_2D"]
SUITE_BY_API = """
from kernelrig.api import Rig, suite_cases
with Rig("qemu-m4", out="api") as rig:
    assert not any(each.failed for case in suite_cases("suite.yaml") for each in rig.run(case))
"""
MODEL_BY_API = """
from kernelrig.api import Rig
with Rig("tflm-host") as rig:
    rig.check("model.tflite")
"""
MODEL_BY_PYTEST = """
def test_model(rig):
    rig.check("model.tflite")
"""
BUILD_BY_API = """
from kernelrig.api import Rig
with Rig("build") as rig:
    rig.start()
"""


def cases(scale: int) -> None:
    write_yaml(Path("suite.yaml"), ops=OPS, cases=400 * scale)
    Path("by_api.py").write_text(SUITE_BY_API)


def _model(channels: list[int], side: int) -> None:
    save(Path("model.tflite"), conv_net(channels=channels, side=side))
    Path("by_api.py").write_text(MODEL_BY_API)
    Path("test_model.py").write_text(MODEL_BY_PYTEST)


def layers(scale: int) -> None:
    _model([32] * (1 + 30 * scale), side=4)


def tensors(scale: int) -> None:
    _model([3, 8, 8, 8], side=round(96 * scale**0.5))


def library(scale: int) -> None:
    """Only the library differs, and that is given."""
    layers(1)


def history(scale: int) -> None:
    make_history(Path("history.db"), 20 * scale)


def known(scale: int) -> None:
    entry = {"engine": "builtin", "verdicts": "mismatch", "reason": "It is planted for timing."}
    entries = [
        entry | {"op": OPS[number % 2], "where": f"has_bias and terms == {1 + number // 2}"}
        for number in range(50 * scale)
    ]
    write_yaml(Path("known.yaml"), failures=entries)
    write_yaml(Path("suite.yaml"), ops=OPS, cases=100)


def database(scale: int) -> None:
    """Our example, in a product whose other files each have 40 functions and 150 headers."""
    example, build = ROOT / "examples" / "cmake_library", Path("build").absolute()
    for words in ("-S", example, "-B", build, "--toolchain", "cortex-m4.cmake"), ("--build", build):
        subprocess.run(["cmake", *words], check=True)
    folders = [build / "sdk" / f"driver_{number}" / "include" for number in range(150)]
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / "driver.h").touch()
    entries = json.loads((build / "compile_commands.json").read_text())
    compiler = entries[0]["command"].partition(" -o ")[0].split()
    compiler += [f"-I{folder}" for folder in folders]
    code = "".join(f"int unit_00000_{n}(int x) {{ return x * {n}; }}\n" for n in range(40))
    (build / "unit.c").write_text(code)
    subprocess.run([*compiler, "-g3", "-c", "unit.c"], cwd=build, check=True)
    compiled = (build / "unit.o").read_bytes()
    headers = " \\\n ".join(str(folder / "driver.h") for folder in folders)
    for name in (f"unit_{number:05}" for number in range(500 * scale)):
        (build / f"{name}.c").write_text(code.replace("unit_00000", name))
        (build / f"{name}.o").write_bytes(compiled.replace(b"unit_00000", name.encode()))
        (build / f"{name}.d").write_text(f"{name}.o: {name}.c {headers}\n")
        command = " ".join([*compiler, "-o", f"{name}.o", "-c", f"{name}.c"])
        entries.append({"directory": str(build), "file": f"{name}.c", "command": command})
    (build / "compile_commands.json").write_text(json.dumps(entries))
    Path("by_api.py").write_text(BUILD_BY_API)
    Path("test_build.py").write_text("def test_build(rig):\n    assert rig.name == 'build'\n")


if __name__ == "__main__":
    globals()[sys.argv[1]](int(sys.argv[2]))
