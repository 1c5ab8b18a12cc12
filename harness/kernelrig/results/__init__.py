"""One run: its records, its folder, and the words for what it found."""
