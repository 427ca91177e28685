"""What a fit says about the data: goodness of fit and findings."""
