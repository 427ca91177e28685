"""The files that plate readers write."""
