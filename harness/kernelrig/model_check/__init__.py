"""Checking a user's own model: the files that they have, its layers, and their firmware's logs."""
