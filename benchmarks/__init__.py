"""cptool beside its peers. Run with `python -m benchmarks [SUITE...] [--quick]`."""
