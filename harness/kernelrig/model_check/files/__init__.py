"""Reading a model and its inputs from the files that users have."""
