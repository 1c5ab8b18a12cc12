description: LiteRT's reference kernels on this host
kind: litert
lacks:
  - CIRCULAR_BUFFER
  - SignalDelay
  - SignalEnergy
  - SignalFftAutoScale
  - SignalFilterBank
  - SignalFilterBankLog
  - SignalFilterBankSpectralSubtraction
  - SignalFilterBankSquareRoot
  - SignalFramer
  - SignalIrfft
  - SignalOverlapAdd
  - SignalPCAN
  - SignalRfft
  - SignalStacker
  - SignalWindow
  - TFLM_DECODE
  - ADD_N: [int8]
  - CUMSUM: [int8]
  - SQUARED_DIFFERENCE: [int16]
  - UNIDIRECTIONAL_SEQUENCE_LSTM: [int16]
  - ZEROS_LIKE: [int8]
  # LiteRT runs only an int16 state with ReLU, and corrupts its heap on an int8 state.
  - SVDF: [int8]
  # LiteRT's Python binding cannot pass inputs or outputs of these types.
  - MEMORY_HELPERS: [int4, resource]
