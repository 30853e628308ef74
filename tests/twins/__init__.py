"""Slow, plain NumPy versions of the compiled methods. Tests compare them; benchmarks time them."""
