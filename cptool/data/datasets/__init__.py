"""The data sets that have names."""
