"""Cases: drawn from a suite, given their goldens, and stored as folders."""
