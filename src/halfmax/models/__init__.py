"""Rate laws, formulas, priors and error models as declarations, resolved to a `Model`."""
