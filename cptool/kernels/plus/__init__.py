"""The kernels of bscp-plus and bscp-fit."""
