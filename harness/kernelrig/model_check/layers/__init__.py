"""A model's layers: their golden values, and checking each of them on a target."""
