"""Operators that call subgraphs, and the resource variables that subgraphs share."""
