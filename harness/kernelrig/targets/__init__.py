"""Targets: their files, and starting and driving the device of each kind."""
