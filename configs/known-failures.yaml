# What TFLM and LiteRT get wrong or refuse. A run uses these with `--known shipped`.
# Checked with tflite-micro 0.dev20261023182759 and ai-edge-litert 2.4.1. Paths are TFLM's.
format: 1
failures:
  - engine: tflm
    op: SPACE_TO_BATCH_ND
    where: padded
    verdicts: [memory]
    reason: >-
      kernels/space_to_batch_nd.cc never sets the pad value in its parameters, so padding gets what
      the arena held (tflite-micro issue 1646). LiteRT pads with the output's zero point.

  - engine: tflm
    op: FILL
    where: not constant_dims
    verdicts: [refused]
    reason: kernels/fill.cc has refused dims that are given at run time since August 2025.

  - engine: tflm
    op: FILL
    where: rank == 0
    verdicts: [refused]
    reason: >-
      The dims of a scalar are an empty tensor, which has no buffer, so kernels/fill.cc takes it
      for one that is not constant. LiteRT runs it.

  - engine: litert
    op: FILL
    where: index_type in ('int8', 'int16')
    verdicts: [refused]
    reason: LiteRT takes only int32 and int64 dims; TFLM takes these too.

  - engine: tflm
    op: [SPACE_TO_BATCH_ND, BATCH_TO_SPACE_ND]
    where: flaw in ('indivisible', 'zero_block', 'negative', 'output_shape')
    verdicts: [accepted, crash, memory]
    reason: >-
      Their Prepare checks ranks and types only. A block of 0 can divide by zero, and a wrong output
      shape reads or writes out of bounds.

  - engine: tflm
    op: MIRROR_PAD
    where: flaw in ('before_too_large', 'after_too_large', 'negative', 'output_shape')
    verdicts: [accepted, memory]
    reason: >-
      kernels/mirror_pad.cc checks no padding against the shapes. It clamps on the right and reads
      out of bounds on the left.

  - engine: tflm
    op: SignalOverlapAdd
    where: >-
      flaw in ('step_too_large', 'zero_step', 'zero_frames', 'other_t', 'output_short',
      'output_long')
    verdicts: [accepted, crash, memory]
    reason: >-
      signal/micro/kernels/overlap_add.cc checks neither frame_step, the number of frames nor the
      output's length, and uses a null state when T is another type.

  - engine: tflm
    op: MEMORY_HELPERS
    where: >-
      flaw in ('count_wraps', 'count_wraps_to_zero', 'count_wraps_64_bits', 'bytes_wrap',
      'negative_dim', 'negative_dims')
    verdicts: [accepted]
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

  - engine: tflm
    op: SPACE_TO_BATCH_ND
    where: padded
    verdicts: [memory]
    reason: >-
      kernels/space_to_batch_nd.cc never sets the `output_offset` of its parameters, so the
      padding is whatever the arena held (upstream issue 1646). LiteRT pads with the zero point.

  - engine: tflm
    op: FILL
    where: not constant_dims or rank == 0
    verdicts: [refused]
    reason: >-
      kernels/fill.cc takes only constant dims, and the empty dims of a scalar have no buffer, so
      they do not count as constant. LiteRT runs both.

  - engine: litert
    op: FILL
    where: index_type == 'int8' or index_type == 'int16'
    verdicts: [refused]
    reason: LiteRT takes only int32 and int64 dims. TFLM also takes int8 and int16.

  - engine: tflm
    op: EMBEDDING_LOOKUP
    where: per_channel
    verdicts: [mismatch]
    reason: >-
      kernels/embedding_lookup.cc keeps the table's first scale and dequantises every row with it,
      where it should use each row's own or refuse the model. LiteRT uses each row's own.

  - engine: tflm
    op: RESIZE_BILINEAR
    where: overshoots
    verdicts: [mismatch, memory]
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
