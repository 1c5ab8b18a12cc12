description: LiteRT's reference kernels on this host
kind: litert
lacks:
  - SignalOverlapAdd
  # LiteRT's Python binding cannot pass inputs or outputs of these types.
  - MEMORY_HELPERS: [int4, resource]
