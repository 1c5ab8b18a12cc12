"""Many runs: the history that keeps them, and what changed between two of them."""
