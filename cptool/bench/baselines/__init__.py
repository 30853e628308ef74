"""Baselines that only `bench` runs. They cannot be saved as models."""
