format: 1
failures:
  - engine: builtin
    op: FILL
    where: dtype == 'int32'
    verdicts: [mismatch]
    reason: The last byte is flipped.
