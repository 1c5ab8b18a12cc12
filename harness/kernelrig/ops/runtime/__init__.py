"""Cases that test the runtime around the kernels."""
