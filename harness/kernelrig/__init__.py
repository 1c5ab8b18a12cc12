"""Hardware-in-the-loop verification of TFLite Micro kernels, bit for bit."""

__version__ = "0.3.0"
