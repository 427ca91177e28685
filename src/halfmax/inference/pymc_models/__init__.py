"""The adapter that lets any PyMC model be compared, and have wells designed, like one of our own."""
