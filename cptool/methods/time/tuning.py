"""The tuned constants of bscp-time and its fit. `python -m benchmarks constants` checks them."""

STARTING_RATE = 0.1  # of the filter, per usual gap: more forgets sooner, until it is learned
NODE_FACTOR_VARIANCE = 0.1  # to start with: more follows motion sooner, less averages more noise
NODE_BIAS_VARIANCE = 0.015  # the same trade for a node's bias
CLOCK_FACTOR_VARIANCE = 0.003  # small, as what all entries share at a time starts out as a shift
CLOCK_BIAS_VARIANCE = 1.5  # large, to carry that shift
FAR_SPREADS = 1.5  # the least variance of a far forecast: 1 suits steady series, 3 drifting ones
FEWEST_TO_JUDGE_ORDER = 20  # late entries; a short stream may have this many by accident

MOVING_RANK = 10  # if none is given: more gain nothing on sparse series, and take longer
STATIC_SWEEPS = 1  # of the fit that the smoother starts from: more take time, and are redone
RATE_OF_NODES = 0.05  # to start the smoother with: slow, so that a node borrows from its neighbours
RATE_OF_CLOCK = 0.5  # quick, since the clock has all of a time's entries to go by
VARIANCE_PER_ENTRY = 0.04  # a node starts freer, the more entries at each time say where it went
LEAST_VARIANCE = 0.01  # so that a node with one entry at each time can still begin to move
MOST_VARIANCE = 0.2  # so that the first sweep does not fit each time alone
RATES_TRIED = 60  # for each coordinate: more are finer, and take longer
PRIOR_VARIANCE = 0.5  # worth one step, and enough to keep a trajectory from collapsing
TOLERANCE = 0.004  # in noise deviations: less gains a little accuracy for more sweeps
MOST_SWEEPS = 80  # bounds the time of a fit that keeps creeping

FEWEST_TIMES = 20  # at which a typical node is seen; fewer make too short a trajectory
LEAST_PRESENCE = 0.02  # as a share of all times: a rarer node is more a visitor than a series
ENOUGH_TIMES = 500  # these make a series, however many other times there are
FEWEST_FOR_A_PILOT = 500  # entries, of which a second fit predicts a fifth to set the intervals
MOST_FOR_A_PILOT = 100_000  # beyond which that fit is not worth its wait
