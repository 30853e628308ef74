"""The kernels of the point estimates."""
