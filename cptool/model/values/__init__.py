"""What a model chooses about its values: when, how, and in what words."""
