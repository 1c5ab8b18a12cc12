# What TFLM gets wrong or refuses, and some of the same for LiteRT.
# A run uses these with `--known shipped`. An entry holds only where its witness fails as recorded.
# Checked with tflite-micro 0.dev20261023182759, TFLM 90b983c and ai-edge-litert 2.4.1. Paths are TFLM's.
format: 1
failures:
  - op: SPACE_TO_BATCH_ND
    where: padded
    verdicts: [memory]
    witness:
      - ../vectors/upstream/space-to-batch-padding
      - ../vectors/upstream/space-to-batch-padding-float32
    reason: >-
      kernels/space_to_batch_nd.cc never sets the pad value in its parameters, so padding gets what
      the arena held (tflite-micro issue 1646). LiteRT pads with the output's zero point.

  - op: FILL
    where: not constant_dims
    verdicts: [refused]
    witness: ../vectors/upstream/fill-run-time-dims
    reason: kernels/fill.cc has refused dims that are given at run time since August 2025.

  - op: FILL
    where: rank == 0
    verdicts: [refused]
    witness: ../vectors/upstream/fill-scalar
    reason: >-
      The dims of a scalar are an empty tensor, which has no buffer, so kernels/fill.cc takes it
      for one that is not constant. LiteRT runs it.

  - engine: litert
    op: FILL
    where: index_type in ('int8', 'int16')
    verdicts: [refused]
    reason: LiteRT takes only int32 and int64 dims; TFLM takes these too.

  - op: [SPACE_TO_BATCH_ND, BATCH_TO_SPACE_ND]
    where: flaw in ('indivisible', 'zero_block', 'negative', 'output_shape')
    verdicts: [accepted, crash, memory]
    witness:
      - ../vectors/upstream/invalid-space-and-batch
      - ../vectors/upstream/invalid-space-and-batch-space-to-batch-nd
    place: exit
    reason: >-
      Their Prepare checks ranks and types only. A block of 0 can divide by zero, and a wrong output
      shape reads or writes out of bounds.

  - op: MIRROR_PAD
    where: flaw in ('before_too_large', 'after_too_large', 'negative', 'output_shape')
    verdicts: [accepted, memory]
    witness: ../vectors/upstream/invalid-mirror-pad
    place: read in MirrorPadEval
    reason: >-
      kernels/mirror_pad.cc checks no padding against the shapes. It clamps on the right and reads
      out of bounds on the left.

  - op: SignalOverlapAdd
    where: >-
      flaw in ('step_too_large', 'zero_step', 'zero_frames', 'other_t', 'output_short',
      'output_long')
    verdicts: [accepted, crash, memory]
    witness: ../vectors/upstream/invalid-overlap-add
    place: [exit, null in OverlapAddPrepareAll, write in OverlapAdd]
    reason: >-
      signal/micro/kernels/overlap_add.cc checks neither frame_step, the number of frames nor the
      output's length, and uses a null state when T is another type.

  - op: MEMORY_HELPERS
    where: >-
      flaw in ('count_wraps', 'count_wraps_to_zero', 'count_wraps_64_bits', 'bytes_wrap',
      'negative_dim', 'negative_dims')
    verdicts: [accepted]
    witness: ../vectors/upstream/invalid-sizes
    reason: memory_helpers.cc multiplies dims in an int, with no check for overflow or sign.

  - engine: litert
    op: [SPACE_TO_BATCH_ND, BATCH_TO_SPACE_ND, MIRROR_PAD, FILL]
    where: flaw in ('output_shape', 'dims_differ', 'dims_length', 'value_type')
    verdicts: [accepted]
    reason: LiteRT computes an output's shape and type itself, and ignores those in the model.

  - engine: litert
    op: SPACE_TO_BATCH_ND
    where: flaw == 'negative'
    verdicts: [accepted]
    reason: LiteRT takes a negative padding as a crop.

  - engine: litert
    op: MEMORY_HELPERS
    where: >-
      flaw in ('count_wraps', 'count_wraps_to_zero', 'count_wraps_negative', 'bytes_wrap',
      'string', 'variant')
    verdicts: [accepted]
    reason: A 64-bit host can address these sizes, and LiteRT has strings and variants.

  - op: DEPTHWISE_CONV_2D
    where: not has_bias and absent_bias_listed
    verdicts: [crash]
    witness: ../vectors/upstream/depthwise-absent-bias
    reason: >-
      With a third input of -1, CalculateOpDataDepthwiseConv (depthwise_conv_common.cc) takes three
      inputs to mean a bias and frees a null tensor. CONV_2D tests the pointer. LiteRT refuses the model.

  - op: EMBEDDING_LOOKUP
    where: per_channel
    verdicts: [mismatch]
    witness: ../vectors/upstream/embedding-lookup-per-channel
    reason: >-
      kernels/embedding_lookup.cc keeps the table's first scale and dequantises every row with it,
      where it should use each row's own or refuse the model. LiteRT uses each row's own.

  - op: RESIZE_BILINEAR
    where: overshoots
    verdicts: [mismatch, memory, crash]
    witness: ../vectors/upstream/resize-bilinear-overshoot
    place: [abort in ResizeBilinearInteger, read in ResizeBilinearInteger]
    reason: >-
      The int8 kernel rounds the ratio of sizes to ten bits. In a large enlargement the error carries
      the last positions past the input, and ComputeInterpolationValuesInteger in
      reference/resize_bilinear.h does not clamp the lower index, so it reads the next row or beyond
      the tensor. LiteRT shares the code.

  - engine: litert
    op: RESIZE_BILINEAR
    where: overshoots
    verdicts: [mismatch]
    reason: >-
      The lower index is not clamped in reference/resize_bilinear.h, as in TFLM, so a large int8
      enlargement reads past the last row or column.

  - op: ADD
    where: dtype == 'int32' and clamps
    verdicts: [mismatch]
    witness: ../vectors/upstream/add-int32-activation
    reason: >-
      kernels/add.cc clamps an int32 sum to the whole type, whatever the fused activation. LiteRT
      applies the activation, as TFLM's own SUB, MUL and DIV do.

  - op: ADD_N
    where: dtype == 'int8' and input_zero_point != 0
    verdicts: [mismatch]
    witness: ../vectors/upstream/add-n-zero-point
    reason: >-
      The sum in reference/add_n.h starts from minus the input's zero point instead of from zero.
      LiteRT has no int8 ADD_N.

  - op: CUMSUM
    where: dtype == 'int8' and input_zero_point != 0
    verdicts: [mismatch]
    witness: ../vectors/upstream/cumsum-zero-point
    reason: >-
      The sum in reference/cumsum.h starts from minus the input's zero point instead of from zero.
      LiteRT has no int8 CUMSUM.

  - op: CUMSUM
    where: overflows
    verdicts: [mismatch]
    witness: ../vectors/upstream/cumsum-overflow
    reason: >-
      reference/cumsum.h keeps 19 bits of fraction in an int32, which overflows once a total is 4096
      steps of the input. LiteRT has no int8 CUMSUM.

  - op: CAST
    where: dtype in ('uint8', 'int64')
    verdicts: [refused]
    witness: ../vectors/upstream/cast-types
    reason: >-
      kernels/cast.cc casts from neither uint8 nor int64; LiteRT does. Before November 2025
      such a cast could report success and write nothing, which this entry does not excuse.

  - op: DIV
    where: shifts_past_31
    verdicts: [mismatch, crash]
    witness: ../vectors/upstream/div-long-shift
    place: [abort in DivElementwise, abort in BroadcastDivSlowQuantized, abort in operator()]
    reason: >-
      For an int8 quotient far below one step, reference/div.h shifts right by 32 bits or more, which
      is undefined: the result is wrong, or an assertion fails. LiteRT does the same.

  - op: GREATER
    where: dtype == 'int16'
    verdicts: [memory, mismatch, crash]
    witness: ../vectors/upstream/greater-int16
    place: [abort in RunBinaryOp, abort in GreaterEval]
    reason: >-
      kernels/comparisons.cc works out offsets and multipliers for int8 only, so int16 uses what the
      arena held. LiteRT compares the stored values.

  - op: QUANTIZE
    where: beyond_int32
    verdicts: [mismatch]
    witness: ../vectors/upstream/quantize-beyond-int32
    reason: >-
      reference/quantize.h converts to int32 before it clamps, which is undefined from 2**31 steps up:
      on x86, +infinity becomes the least value. LiteRT does the same.

  - op: RELU6
    where: rescales
    verdicts: [mismatch]
    witness: [../vectors/upstream/relu6-output-scale, ../vectors/upstream/relu6-output-scale-int16]
    reason: >-
      kernels/activations_common.cc never reads the output's scale or zero point, and writes values
      that are quantised as the input is. LiteRT requantises, as TFLM's own RELU does.

  - op: SOFTMAX
    where: powers_reach_512 and output_type == 'int8'
    verdicts: [crash]
    witness: ../vectors/upstream/softmax-long-row
    reason: >-
      reference/softmax.h aborts where a row's powers add up to 512, as 512 equal int8 inputs do,
      since it would shift by 32 bits. LiteRT does the same.

  - op: [EQUAL, NOT_EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL]
    where: dtype == 'int8' and scale_from_1
    verdicts: [crash]
    witness: ../vectors/upstream/comparison-large-scale
    reason: >-
      kernels/comparisons.cc uses an input's scale as a multiplier that must be below 1, and aborts
      on any other. LiteRT gives wrong results.

  - engine: litert
    op: GREATER
    where: dtype == 'int16' and not same_quantisation
    verdicts: [mismatch]
    reason: LiteRT compares int16 values as they are stored, whatever their scales.

  - engine: litert
    op: [EQUAL, NOT_EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL]
    where: dtype == 'int8' and scale_from_1
    verdicts: [mismatch]
    reason: LiteRT compares int8 inputs wrongly where a scale is 1 or more.

  - engine: litert
    op: QUANTIZE
    where: dtype == 'int8' and output_type == 'int32'
    verdicts: [refused]
    reason: LiteRT does not requantise int8 to int32; TFLM does.

  - engine: litert
    op: ADD_N
    where: >-
      input_values == 'special' or input_1_values == 'special' or input_2_values == 'special'
      or input_3_values == 'special' or input_4_values == 'special'
    verdicts: [mismatch]
    reason: LiteRT clamps an infinite sum to the largest finite value; TFLM does not.

  - op: SignalFftAutoScale
    where: minimum_before_end
    verdicts: [mismatch]
    witness: ../vectors/upstream/auto-scale-minimum
    reason: >-
      MaxAbs16 in signal/src/max_abs.cc keeps the magnitude of -32768 in an int16, where it is negative,
      so the next sample replaces it. The frame is then shifted by the peak of the later samples alone,
      and overflows. LiteRT has no such operator.

  - op: [SignalRfft, SignalIrfft]
    where: generic_radix
    verdicts: [crash, memory]
    witness: ../vectors/upstream/fft-generic-radix
    reason: >-
      Any even fft_length is legal, but if it is 2, or has a prime factor above 5, KISS FFT's generic
      butterfly asks malloc for scratch, which third_party/kissfft/kissfft.patch turns into a null
      pointer, and writes there. LiteRT has no such operator.

  - op: CALL_ONCE
    where: resets > 0
    verdicts: [mismatch]
    witness: ../vectors/upstream/call-once-reset
    reason: >-
      Reset() promises the state of a new interpreter, and clears resource variables, but
      kernels/call_once.cc has no reset function to clear has_run, so their initial values are never
      assigned again. LiteRT's reset leaves both as they are.

  - op: SVDF
    where: not has_bias
    verdicts: [crash]
    witness: ../vectors/upstream/svdf-no-bias
    place:
      - abort in DeallocateTempTfLiteTensor
      - abort in GetTensorData
      - null in DeallocateTempTfLiteTensor
    reason: >-
      The bias is optional, but PrepareSvdf in kernels/svdf_common.cc reads an int8 model's bias scale
      through the null pointer, and the float kernel passes it to GetTensorData, which asserts.
      LiteRT runs both.

  - op: SVDF
    where: state_zero_point != 0 and state_saturates
    verdicts: [mismatch]
    witness: ../vectors/upstream/svdf-state-wraps
    reason: >-
      EvalIntegerSvdfReference in kernels/svdf_common.cc clamps a new state value before it adds the
      state's zero point, so the sum wraps to the other end of int8. LiteRT has no int8 state.

  - op: DEPTHWISE_CONV_2D
    where: depth_multiplier > 32767
    verdicts: [memory, mismatch, crash]
    witness:
      - ../vectors/upstream/depthwise-multiplier-16-bits
      - ../vectors/upstream/depthwise-multiplier-16-bits-int16
      - ../vectors/upstream/depthwise-multiplier-16-bits-int4
    place: [abort in DepthwiseConv, abort in DepthwiseConvPerChannel]
    reason: >-
      DepthwiseParams in kernels/internal/types.h keeps depth_multiplier in an int16, so an assertion
      fails or most of the output is left unwritten.

  - op: TRANSPOSE_CONV
    where: pad_h > 32767 or pad_w > 32767
    verdicts: [memory, mismatch, crash]
    witness:
      - ../vectors/upstream/transpose-conv-padding-16-bits
      - ../vectors/upstream/transpose-conv-padding-16-bits-int16
    place:
      - read in arm_transpose_conv_s8
      - write in arm_transpose_conv_s8
      - access in arm_transpose_conv_s8
      - fault in arm_transpose_conv_s8
    reason: PaddingValues in kernels/internal/types.h keeps the padding in an int16.

  - op: MEAN
    where: dtype == 'float32' and listed_axes > 4
    verdicts: [memory]
    witness: ../vectors/upstream/mean-five-axes
    place: [write in EvalMeanHelper]
    reason: reduce_common.cc copies every axis into MeanParams, on the stack, which has room for four.

  - op: L2_NORMALIZATION
    where: dtype == 'int8' and overflows
    verdicts: [mismatch, crash]
    witness: ../vectors/upstream/l2-normalization-overflow
    reason: >-
      reference/integer_ops/l2normalization.h sums a row's squares in an int32, which some tens of
      thousands of large values overflow.

  - op: [SOFTMAX, LOG_SOFTMAX]
    where: dtype == 'int8' and powers_reach_4096
    verdicts: [mismatch, crash]
    witness:
      - ../vectors/upstream/softmax-sum-overflow
      - ../vectors/upstream/softmax-sum-overflow-softmax
    reason: >-
      reference/softmax.h and reference/log_softmax.h sum a row's powers with 12 integer bits, which
      overflow once the total is 4096.

  - op: TFLite_Detection_PostProcess
    where: max_classes_per_detection > 1 and not use_regular_nms
    verdicts: [mismatch, memory, crash, refused]
    witness: ../vectors/upstream/detection-several-classes
    place:
      - exit
      - write in DetectionPostProcessEval
      - fault in DetectionPostProcessEval
      - trap in DetectionPostProcessEval
      # Where nothing guards the arena, one invoke can overwrite the options that the next checks.
      - refusal in invoke
    reason: >-
      The fast way of kernels/detection_postprocess.cc advances its box's index for each class and
      also multiplies it by the number of classes, so it skips places and writes past its outputs.
      LiteRT lists each box's classes side by side.

  - op: TFLite_Detection_PostProcess
    where: >-
      use_regular_nms and num_classes > 1 and max_detections + min(detections_per_class, boxes) >
      max_detections * boxes
    verdicts: [memory, mismatch]
    witness: ../vectors/upstream/detection-scratch
    reason: >-
      The regular way of kernels/detection_postprocess.cc puts a class's survivors after the best
      boxes so far, in scratch buffers of max_detections times the number of boxes. With one
      detection or one box that is too little.

  - engine: litert
    op: TFLite_Detection_PostProcess
    where: max_classes_per_detection > 1 and score_levels <= 256
    verdicts: [mismatch]
    reason: LiteRT lists a box's classes of equal score in no fixed order; TFLM puts the first first.

  - engine: litert
    op: WHILE
    where: input_moves_place
    verdicts: [mismatch]
    reason: >-
      Wrong values when the body hands an input, unchanged, to an output in another place. TFLM is right.

  - engine: litert
    op: UNIDIRECTIONAL_SEQUENCE_LSTM
    where: dtype == 'int8'
    verdicts: [mismatch]
    reason: LiteRT's integer LSTM does not round as TFLM's does.

  - engine: litert
    op: [VAR_HANDLE, READ_VARIABLE, ASSIGN_VARIABLE]
    where: read_before
    verdicts: [refused]
    reason: LiteRT refuses to read a variable that was never assigned, where TFLM gives its zero point.
