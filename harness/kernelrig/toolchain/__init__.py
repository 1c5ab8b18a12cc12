"""Firmware compilation, its cache, and names for addresses in the result."""
