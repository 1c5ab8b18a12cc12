"""Operators that reduce a sliding window."""
