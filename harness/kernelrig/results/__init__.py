"""What a run found: its records, and the files and pages made from them."""
