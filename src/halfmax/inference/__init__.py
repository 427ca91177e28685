"""The mode, the samplers and their diagnostics, which together give a `Fit`."""
