"""Models of several nodes, for faults that show only when one kernel follows another."""
