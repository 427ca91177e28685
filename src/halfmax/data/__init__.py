"""Tables of measurements, with their units, as a `Dataset`."""
