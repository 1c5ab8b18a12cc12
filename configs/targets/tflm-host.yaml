description: TFLM's reference kernels, from the tflite-micro wheel (Linux x86-64)
kind: tflm-host
lacks:
  # The wheel's Python binding cannot pass inputs or outputs of these types.
  - MEMORY_HELPERS: [int4, resource, uint16]
