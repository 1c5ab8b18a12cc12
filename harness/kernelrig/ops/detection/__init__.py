"""What turns a detector's raw outputs into boxes."""
