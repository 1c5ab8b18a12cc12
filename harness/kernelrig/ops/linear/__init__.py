"""Operators whose every output is a sum of products."""
