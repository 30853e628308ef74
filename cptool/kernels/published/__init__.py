"""The kernels of BS-CP, POST and BASS-Tucker."""
