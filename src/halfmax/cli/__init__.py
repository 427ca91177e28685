"""The `halfmax` command."""
