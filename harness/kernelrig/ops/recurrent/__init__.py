"""Layers that remember earlier invokes."""
