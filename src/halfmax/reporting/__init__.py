"""Results as terminal text, figures and HTML."""
