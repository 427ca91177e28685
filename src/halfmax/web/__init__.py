"""The local web app: a thin shell over `workflow`."""
