"""The custom operators of TFLM's signal library."""
