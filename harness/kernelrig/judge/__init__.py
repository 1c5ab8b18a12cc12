"""From a case and its outcome to a verdict, and the reason for it."""
