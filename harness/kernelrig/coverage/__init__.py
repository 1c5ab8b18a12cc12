"""Which of the code under test a run reached, from the addresses that the instrument saw."""
