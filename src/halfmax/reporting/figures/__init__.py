"""Figures. They use no pyplot and leave the user's matplotlib settings alone."""
