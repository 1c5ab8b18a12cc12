# kernelrig's runner as an ESP-IDF application. kernelrig's docs/porting.md explains each part.
cmake_minimum_required(VERSION 3.16)
# Only what main needs, which spares the build Wi-Fi and the rest.
set(COMPONENTS main)
include($ENV{IDF_PATH}/tools/cmake/project.cmake)
project(kernelrig_runner)
