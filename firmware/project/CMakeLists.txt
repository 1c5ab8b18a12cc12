# kernelrig's runner, for your firmware. In the firmware's own CMakeLists.txt:
#
#   add_subdirectory(path/to/this/folder kernelrig)
#   target_link_libraries(your_firmware PRIVATE kernelrig)
#
# The sources are then compiled as part of your firmware, with its flags, defines and includes.
cmake_minimum_required(VERSION 3.16)
set(engine @ENGINE@)
set(here ${CMAKE_CURRENT_LIST_DIR})
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(kernelrig_runner C)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     "${here}/runner/*.c" "${here}/${engine}/*.c" "${here}/${engine}/*.cc")
add_library(kernelrig_portless INTERFACE)
target_include_directories(kernelrig_portless INTERFACE "${here}/include")

if(engine STREQUAL "builtin")
  target_include_directories(kernelrig_portless INTERFACE "${here}/builtin")
  target_compile_definitions(kernelrig_portless INTERFACE KR_STOCK)
  # The goldens assume that a multiply and an add round apart, unless the target says otherwise.
  target_compile_options(kernelrig_portless INTERFACE -ffp-contract=off)
  target_link_libraries(kernelrig_portless INTERFACE m)
elseif(NOT EXISTS "${here}/tflm/kr_tflm.h")
  message(FATAL_ERROR "Run `kernelrig init ${here} --tflm ROOT_OF_YOUR_TFLM_TREE` first.")
else()
  option(KERNELRIG_DEBUG_LOG "Define TFLM's DebugLog, for a project that does not" OFF)
  if(NOT KERNELRIG_DEBUG_LOG)
    list(REMOVE_ITEM sources "${here}/tflm/log.cc")
  endif()
endif()
target_sources(kernelrig_portless INTERFACE ${sources})

add_library(kernelrig INTERFACE)
target_sources(kernelrig INTERFACE "${here}/port.c")
target_link_libraries(kernelrig INTERFACE kernelrig_portless)

# By itself, this folder builds the builtin engine as a program of this computer: see host.yaml.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR AND engine STREQUAL "builtin")
  add_executable(runner host.c)
  target_link_libraries(runner PRIVATE kernelrig_portless)
endif()
