"""What to measure next, and whether to measure more."""
