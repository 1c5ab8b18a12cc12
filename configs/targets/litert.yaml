description: LiteRT's reference kernels on this host
kind: litert
lacks:
  - SignalOverlapAdd
  - ZEROS_LIKE: [int8]
  # LiteRT's Python binding cannot pass inputs or outputs of these types.
  - MEMORY_HELPERS: [int4, resource]
