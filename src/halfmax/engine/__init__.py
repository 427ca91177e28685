"""A model as compiled predictions, and those as a log density with its gradient: a `Problem`."""
