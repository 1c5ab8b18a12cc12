"""Reaching a chip through its debug probe with pyOCD: finding it, flashing it, and RTT."""
