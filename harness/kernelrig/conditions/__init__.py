"""Finding the condition on params that tells failing cases from passing ones."""
