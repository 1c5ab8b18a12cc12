include(${CMAKE_CURRENT_LIST_DIR}/../kernelrig/kernelrig.cmake)

# The UART's driver has had a component of its own since ESP-IDF 5.3.
if("${IDF_VERSION_MAJOR}.${IDF_VERSION_MINOR}" VERSION_LESS "5.3")
  set(needs esp_app_format driver)
else()
  set(needs esp_app_format esp_driver_uart)
endif()
# So has the console on USB CDC since 6.0.
if(IDF_VERSION_MAJOR GREATER_EQUAL 6)
  list(APPEND needs esp_usb_cdc_rom_console)
endif()
if(KERNELRIG_ENGINE STREQUAL "tflm")
  list(APPEND needs esp-tflite-micro)
endif()
idf_component_register(SRCS main.c console.c PRIV_REQUIRES ${needs})

if(KERNELRIG_ENGINE STREQUAL "tflm")
  # The component manager puts "espressif__" before the name of what it fetches.
  idf_build_get_property(component BUILD_COMPONENTS)
  list(FILTER component INCLUDE REGEX "esp-tflite-micro$")
  idf_component_get_property(tflm ${component} COMPONENT_DIR)
endif()
kernelrig_add_to(${COMPONENT_LIB} "${tflm}")
target_link_libraries(${COMPONENT_LIB} INTERFACE "-Wl,--wrap=esp_panic_handler")
