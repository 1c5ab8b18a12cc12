import json
import re
import subprocess

import pytest

from cable import Cable
from kernelrig.toolchain import project
from rig import ROOT, kernelrig

BUILTIN = ("--engine", "builtin", "--op", "fill", "--op", "SignalOverlapAdd")
VENDORS = """
cmake_minimum_required(VERSION 3.16)
project(firmware C)
add_executable(firmware main.c)
target_compile_options(firmware PRIVATE -Wall -Wextra -Werror)
add_subdirectory("the rig" kernelrig)
target_link_libraries(firmware PRIVATE kernelrig)
"""


def test_the_project_builds_and_runs_on_this_computer_as_written(tmp_path, out):
    assert kernelrig("init", tmp_path / "rig", *BUILTIN).status == 0
    done = kernelrig("run", "-t", tmp_path / "rig" / "host.yaml", "--op", "FILL", out=out)
    assert (done.status, set(done.verdicts)) == (0, {"exact"})
    assert str(ROOT) not in (tmp_path / "rig" / "build" / "CMakeCache.txt").read_text()


def test_a_filled_in_port_runs_inside_a_vendors_project(tmp_path, out):
    rig = tmp_path / "the rig"
    kernelrig("init", rig, *BUILTIN)
    (tmp_path / "CMakeLists.txt").write_text(VENDORS)
    (tmp_path / "main.c").write_text("void kernelrig_main(void); int main() { kernelrig_main(); }")
    subprocess.run(["cmake", "-S", ".", "-B", "build"], cwd=tmp_path, check=True)
    target = (rig / "target.yaml").read_text().replace("/dev/ttyACM0", "../tty")
    (rig / "target.yaml").write_text(re.sub("# (build|elf):", r"\1:", target).replace(".elf", ""))
    unfilled = kernelrig("build", "-t", rig / "target.yaml")
    assert unfilled.status == 3
    assert "fill in port.c" in unfilled.output

    port = re.sub("#error.*", "#include <unistd.h>", (rig / "port.c").read_text())
    port = re.sub("// TODO: read.*", "return (size_t)read(0, bytes, capacity);", port)
    port = re.sub("// TODO: write.*", "if (write(1, bytes, count) < 0) _exit(1);", port)
    (rig / "port.c").write_text(port)
    built = kernelrig("build", "-t", rig / "target.yaml")
    assert built.status == 0, built.output
    with Cable(tmp_path / "build" / "firmware", tmp_path):
        done = kernelrig("run", "-t", rig / "target.yaml", "--op", "SignalOverlapAdd", out=out)
    assert (done.status, set(done.verdicts)) == (0, {"exact"})


def test_edits_are_kept_and_the_rest_is_brought_up_to_date(tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("the user's own")
    kernelrig("init", tmp_path, *BUILTIN)
    (tmp_path / "port.c").write_text("filled in")
    table = tmp_path / "builtin" / "registrations.c"
    table.write_bytes(table.read_bytes().replace(b"\n", b"\r\n"))
    for _ in range(2):
        done = kernelrig("init", tmp_path, *BUILTIN, "--op", "MIRROR_PAD")
        assert re.findall(r"kept your (\S+):", done.output) == ["CMakeLists.txt", "port.c"]
    assert (tmp_path / "CMakeLists.txt").read_text() == "the user's own"
    assert (tmp_path / "port.c").read_text() == "filled in"
    assert "MIRROR_PAD" in table.read_text()


def test_the_adapter_gets_its_operators_from_the_users_tree(tmp_path):
    micro = tmp_path / "tree" / "tensorflow" / "lite" / "micro"
    micro.mkdir(parents=True)
    (micro / "debug_log.h").touch()
    (micro / "micro_mutable_op_resolver.h").write_text(
        "class MicroMutableOpResolver {\n"
        "TfLiteStatus AddAbs() { return AddBuiltin(BuiltinOperator_ABS); }\n"
        "TfLiteStatus AddNeg() { return AddBuiltin(BuiltinOperator_NEG); }\n};"
    )
    rig = tmp_path / "rig"
    assert "again with --tflm" in kernelrig("init", rig).output
    assert (rig / "tflm" / "engine.cc").is_file()
    assert kernelrig("init", rig, "--tflm", tmp_path / "tree", "--op", "neg").status == 0
    assert (rig / "tflm" / "kr_tflm_operators.inc").read_text() == 'KR_OPERATOR("NEG", AddNeg())\n'


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--engine", "tflite"), "unknown engine"),
        (("--engine", "builtin", "--op", "FIL"), "did you mean FILL?"),
        (("--op", "FILL"), "give --tflm too"),
        (("--kernel", "CONV2D"), "did you mean CONV_2D?"),
        (("--kernel", "RELU"), "no kernel to start RELU from: choose from ADD,"),
        (("--kernel", "ADD", "--op", "ADD"), "--op has no use with --kernel"),
        (("--for", "espidf"), "did you mean esp-idf?"),
        (("--for", "zephyr", "--op", "CONV"), "unknown operator"),
        (("--for", "zephyr", "--tflm", "."), "the SDK's own TFLM"),
        (("--for", "zephyr", "--board", 'a", b'), "`west boards`"),
        (("--for", "esp-idf", "--board", "devkit"), "such as esp32s3"),
        (("--port", "COM3"), "--port has no use without --for"),
        (("--tflm", "."), "the folder that holds tensorflow/"),
    ],
)
def test_bad_usage_writes_nothing(tmp_path, arguments, message):
    done = kernelrig("init", tmp_path / "rig", *arguments)
    assert (done.status, (tmp_path / "rig").exists()) == (2, False)
    assert message in done.output


def test_a_record_from_a_later_version_is_refused(tmp_path):
    (tmp_path / project.RECORD).write_text(json.dumps({"format": 2, "files": {}}))
    done = kernelrig("init", tmp_path)
    assert done.status == 2
    assert "upgrade kernelrig" in done.output
