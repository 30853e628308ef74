"""The tuned constants in the kernels of bscp-time. `python -m benchmarks constants` checks them."""

FIRST_PACE = 0.1  # of learning the dynamics: more leaves the starting values sooner, but is noisy
STEPS_TO_HALVE_PACE = 50  # the pace falls as 1 / steps, as that of a running mean does
LEAST_PACE = 0.003  # keeps the dynamics able to change, for a little lasting jitter
DIFFUSION_PACE = 0.3  # times the pace: more follows bursts of motion, less is steadier
RATE_PACE = 0.05  # times the pace: more finds the rate of reversion sooner, less is steadier
MOMENTUM_PACE = 0.5  # times the pace: more picks up smooth motion sooner, less is steadier
DIFFUSION_RESTRAINT = 3.0  # on factors, where more diffusion makes the very moves that raise it
EXPECTED_SHARE = 0.75  # of a fall in variance, as squared move: nodes filtered apart overstate it
MOST_EVIDENCE = 4.0  # that one step gives about the dynamics, so that an outlier cannot upset them

LEAST_RATE = 1e-4  # per usual gap: all but a random walk, yet with a finite stationary variance
MOST_RATE = 4.0  # per usual gap: only 2% of a deviation then lasts to the next step
LEAST_DIFFUSION = 1e-7  # it grows by factors, so from zero it would never recover
MOST_DIFFUSION = 1.0  # one step then already adds twice the values' whole variance
LEAST_MOMENTUM = -0.5  # lets a node take back some of a noisy step, without ringing
MOST_MOMENTUM = 0.9  # below 1, so that a carried step dies out
STEPS_TO_SET_UNIT = 200  # enough to average uneven gaps; then fixed, so rates keep their meaning
READINGS_OF_FIRST_SPREAD = 50  # for which the values' own variance counts, until there are more
ANCHOR_MEMORY = 2000  # steps: more makes a steadier anchor, fewer follows a lasting shift

LEAST_PROFILE_PACE = 0.03  # of a cell of a season: more follows a changing shape, less is steadier
WEEK_PACE = 0.3  # times that of a running mean, since a weekday is much like the other days
MOST_DEVIATION = 2.0  # in noise deviations, that a profile takes from one cycle, as from a holiday
STRETCH_PACE = 0.03  # of a series' intervals: more follows calm and storm, less is steadier
LEAST_SHARED_STRETCH = 0.7  # lower suits calm steps, but not the first stormy one
STRETCH_STEPS = 10  # ahead, at which half of the present calm or storm is thought to be left
WIDEST = 3.0  # times a series' variance so far, for a forecast's: more suits only a random walk
JUMP = 4.0  # deviations, twice in a row on one side, which show that a level has moved
