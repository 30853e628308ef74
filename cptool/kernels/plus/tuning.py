"""The tuned constants in the kernels of bscp-plus. `python -m benchmarks constants` checks them."""

LEAST_GAIN = 1e-5  # the floor on z'P z, in noise variances: more adapts, less averages longer
EXPLORING_GAIN = 0.03  # added to it in the first batch, while partners are still moving
CHECK_EVERY = 32  # entries between checks of that floor, which take time; a power of 2
EXPLORING_CHECK_EVERY = 2  # the same in the first batch, where nodes freeze soonest
MOST_REVERSION = 0.01  # towards the prior at one check: more frees a node sooner, but forgets
DELICATE_NOISE = 1e-3  # below it, a few entries can take a covariance down to its rounding

LEAST_NOISE = 1e-6  # float32 covariances cannot hold more certainty than this
NOISE_MEMORY = 1000.0  # entries: more is steadier, fewer follows the error as it falls
HINDSIGHT = 0.125  # the share of the stream that sets intervals: more includes early errors
STRETCH_PACE = 2.5  # in units of 1 / memory: more reaches the coverage sooner, but jitters
MOST_STRETCH_PACE = 0.05  # keeps the first few misses from blowing the intervals up
LEAST_STRETCH = 0.05  # keeps intervals from closing on a long run of exact predictions

DRAW_STRIDE = 1.5  # overshooting each draw mixes faster (Adler's overrelaxation)
