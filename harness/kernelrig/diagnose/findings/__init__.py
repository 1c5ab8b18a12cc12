"""From a run's failures to findings: one for each cause, told apart by experiments."""
