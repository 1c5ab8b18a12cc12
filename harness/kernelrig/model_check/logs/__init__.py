"""Finding a model's output in a firmware's log, and what reproduces it."""
