# Adds kernelrig's runner and engine to the CMake target of an application.
set(KERNELRIG_ENGINE @ENGINE@)
# The operators of TFLM to link. `kernelrig init` sets them from --op.
set(KERNELRIG_OPERATORS @OPERATORS@)
set(KERNELRIG_DIR ${CMAKE_CURRENT_LIST_DIR})

# Finds the resolver's method for each operator in TFLM's own header, so any version of it will do.
function(kernelrig_list_operators tflm output)
  set(header "${tflm}/tensorflow/lite/micro/micro_mutable_op_resolver.h")
  file(READ "${header}" code)
  set(lines "")
  foreach(op IN LISTS KERNELRIG_OPERATORS)
    set(registers "(BuiltinOperator_${op}[^A-Z0-9_]|\"${op}\")")
    if(NOT code MATCHES "TfLiteStatus (Add[A-Za-z0-9_]+)\\([^{]*{[^}]*${registers}")
      message(FATAL_ERROR "${header} has no ${op}: run `kernelrig init` again without that --op.")
    endif()
    string(APPEND lines "KR_OPERATOR(\"${op}\", ${CMAKE_MATCH_1}())\n")
  endforeach()
  file(GENERATE OUTPUT "${output}" CONTENT "${lines}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")
endfunction()

# `tflm` is the folder that holds tensorflow/. The builtin engine does not use it.
function(kernelrig_add_to target tflm)
  set(engine "${KERNELRIG_DIR}/${KERNELRIG_ENGINE}")
  file(GLOB_RECURSE sources "${KERNELRIG_DIR}/runner/*.c" "${engine}/*.c" "${engine}/*.cc")
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} PRIVATE "${KERNELRIG_DIR}/include" "${KERNELRIG_DIR}")
  if(KERNELRIG_ENGINE STREQUAL "builtin")
    target_include_directories(${target} PRIVATE "${engine}")
    target_compile_definitions(${target} PRIVATE KR_STOCK)
    # The goldens assume that a multiply and an add round apart, unless the target says otherwise.
    target_compile_options(${target} PRIVATE -ffp-contract=off)
  else()
    set(generated "${CMAKE_CURRENT_BINARY_DIR}/kernelrig")
    kernelrig_list_operators("${tflm}" "${generated}/kr_tflm_operators.inc")
    target_include_directories(${target} PRIVATE "${generated}")
  endif()
endfunction()
