"""Studies from input to result folder. The command line is a thin shell over this."""
