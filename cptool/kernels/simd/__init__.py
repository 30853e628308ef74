"""Vectors, pointers and small matrices, from which kernels are written."""
