"""Findings and searches: the further cases that explain a failure or look for one."""
