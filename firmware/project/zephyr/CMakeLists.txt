# kernelrig's runner as a Zephyr application. kernelrig's docs/porting.md explains each part.
cmake_minimum_required(VERSION 3.20.0)
find_package(Zephyr REQUIRED HINTS $ENV{ZEPHYR_BASE})
project(kernelrig_runner)

include(kernelrig/kernelrig.cmake)
kernelrig_add_to(app "${ZEPHYR_TFLITE_MICRO_MODULE_DIR}")
target_sources(app PRIVATE src/main.c src/console.c src/counter.c src/fault.c)

# TFLM has local statics, and Zephyr has none of the locks that would guard them.
zephyr_compile_options($<$<COMPILE_LANGUAGE:CXX>:$<TARGET_PROPERTY:compiler-cpp,no_threadsafe_statics>>)
# So that a report of abort() names its caller.
zephyr_link_libraries(-Wl,--wrap=abort)

if(CONFIG_KERNELRIG_BUILD_ID)
  zephyr_link_libraries(-Wl,--build-id=sha1)
  zephyr_linker_sources(ROM_SECTIONS src/build_id.ld)
endif()
