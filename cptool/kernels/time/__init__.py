"""The kernels of bscp-time."""
