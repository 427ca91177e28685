"""Reaction schemes, differential equations and protocols, from their text to a `Model`."""
