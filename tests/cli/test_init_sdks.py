"""`init --for`, as far as it can be tried with no SDK: see docs/porting.md for the rest."""

import hashlib
import re
import subprocess

import pytest

from kernelrig.targets.build_id import build_id
from kernelrig.targets.load import load_target
from rig import ROOT, kernelrig, write_yaml

APPLICATION = """
cmake_minimum_required(VERSION 3.16)
project(application C CXX)
include(kernelrig/kernelrig.cmake)
add_executable(app "{main}")
kernelrig_add_to(app "${{CMAKE_SOURCE_DIR}}/tree")
"""
# ESP-IDF learns what a component needs in this way too.
LIST_REQUIREMENTS = """
cmake_minimum_required(VERSION 3.16)
macro(idf_component_register)
  cmake_parse_arguments(given "" "" "SRCS;PRIV_REQUIRES" ${ARGN})
  message("${given_PRIV_REQUIRES}")
  return()
endmacro()
include(main/CMakeLists.txt)
"""
RESOLVER = """class MicroMutableOpResolver {
  TfLiteStatus AddAddN() { return AddBuiltin(BuiltinOperator_ADD_N, Register_ADD_N()); }
  TfLiteStatus AddAdd(const TFLMRegistration& registration = Register_ADD()) {
    return AddBuiltin(BuiltinOperator_ADD, registration, ParseAdd);
  }
  TfLiteStatus AddOverlapAdd() {
    return AddCustom("SignalOverlapAdd", tflite::tflm_signal::Register_OVERLAP_ADD());
  }
};"""


def configure(folder):
    main = ROOT / "firmware" / "boards" / "host" / "main.c"
    (folder / "CMakeLists.txt").write_text(APPLICATION.format(main=main.as_posix()))
    command = ["cmake", "-S", ".", "-B", "build"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("engine", ["tflm", "builtin"])
@pytest.mark.parametrize("sdk", ["zephyr", "ESP-IDF"])
def test_nothing_is_left_to_fill_in(tmp_path, sdk, engine):
    assert kernelrig("init", tmp_path, "--for", sdk, "--engine", engine).status == 0
    texts = {path: path.read_text() for path in tmp_path.rglob("*") if path.is_file()}
    assert not [path for path, text in texts.items() if re.search(r"TODO|@[A-Z]+@", text)]
    settings = "".join(text for path, text in texts.items() if path.suffix in (".conf", ".yml"))
    assert ("tflite-micro" in settings) == (engine == "tflm")
    for path in tmp_path.glob("*.yaml"):
        assert load_target(str(path)).elf.is_relative_to(tmp_path / "build")


def test_the_board_and_the_port_reach_the_build(tmp_path):
    port = r"\\.\COM12"
    kernelrig("init", tmp_path / "z", "--for", "zephyr", "--board", "nrf52840dk/nrf52840")
    kernelrig("init", tmp_path / "e", "--for", "esp-idf", "--board", "ESP32-S3", "--port", port)
    (command,) = load_target(str(tmp_path / "z" / "target.yaml")).builds
    assert command[-2:] == ("-b", "nrf52840dk/nrf52840")
    assert load_target(str(tmp_path / "e" / "target.yaml")).port == port
    assert 'CONFIG_IDF_TARGET="esp32s3"\n' in (tmp_path / "e" / "sdkconfig.defaults").read_text()


def test_the_runner_that_it_adds_to_an_application_runs(tmp_path, out):
    kernelrig("init", tmp_path, "--for", "zephyr", "--engine", "builtin", "--op", "FILL")
    assert configure(tmp_path).returncode == 0
    target = write_yaml(tmp_path / "t.yaml", build=["cmake", "--build", "build"], start="build/app")
    done = kernelrig("run", "-t", target, "--op", "FILL", out=out)
    assert (done.status, set(done.verdicts)) == (0, {"exact"}), done.output


def test_the_build_finds_each_operator_in_the_sdks_own_tflm(tmp_path):
    header = tmp_path / "tree" / "tensorflow" / "lite" / "micro" / "micro_mutable_op_resolver.h"
    header.parent.mkdir(parents=True)
    header.write_text(RESOLVER)
    kernelrig("init", tmp_path, "--for", "esp-idf", "--op", "add", "--op", "SignalOverlapAdd")
    assert configure(tmp_path).returncode == 0
    assert (tmp_path / "build" / "kernelrig" / "kr_tflm_operators.inc").read_text().split("\n") == [
        'KR_OPERATOR("ADD", AddAdd())',
        'KR_OPERATOR("SignalOverlapAdd", AddOverlapAdd())',
        "",
    ]
    kernelrig("init", tmp_path, "--for", "esp-idf", "--op", "MUL")
    assert "has no MUL" in " ".join(configure(tmp_path).stderr.split())


@pytest.mark.parametrize(
    ("major", "minor", "drivers"),
    [
        (5, 1, {"driver"}),
        (5, 5, {"esp_driver_uart"}),
        (6, 0, {"esp_driver_uart", "esp_usb_cdc_rom_console"}),
    ],
)
def test_each_esp_idf_is_asked_for_the_components_that_hold_its_consoles(
    tmp_path, major, minor, drivers
):
    kernelrig("init", tmp_path, "--for", "esp-idf", "--engine", "builtin")
    (tmp_path / "needs.cmake").write_text(LIST_REQUIREMENTS)
    version = f"-DIDF_VERSION_MAJOR={major}", f"-DIDF_VERSION_MINOR={minor}"
    command = ["cmake", *version, "-P", "needs.cmake"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert set(done.stderr.strip().split(";")) == {"esp_app_format", *drivers}


def test_an_esp_idf_image_is_known_by_its_sha256(tmp_path):
    main = (ROOT / "firmware" / "project" / "esp-idf" / "main" / "main.c").read_text()
    (marker,) = re.findall(r"^const uint8_t \*volatile \w+;", main, re.MULTILINE)
    (tmp_path / "k.c").write_text(f"#include <stdint.h>\n{marker}\nint main(void) {{}}")
    subprocess.run(["gcc", "k.c"], cwd=tmp_path, check=True)
    image = tmp_path / "a.out"
    assert build_id(image) == hashlib.sha256(image.read_bytes()).hexdigest()
