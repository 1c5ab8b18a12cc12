"""A user's own model: layer by layer, against the desktop, and as a source of cases."""
