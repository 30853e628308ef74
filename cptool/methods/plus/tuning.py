"""The tuned constants of bscp-plus and bscp-fit. `python -m benchmarks constants` checks them."""

FACTOR_VARIANCE = 0.1  # of the starting prior: more learns faster, but overfits the first entries
BIAS_VARIANCE = 0.3  # the same trade for biases, on values of variance 1
JITTER = 0.2  # of the prior means: it tells components apart, but is noise in the first errors
JITTER_KEPT = 0.7  # at each review, since the evidence takes over telling them apart
ROOM_TO_EXPLORE = 0.3  # prior variance that lets factors near 1 join a higher product
FEWEST_NODES = 20  # to learn a prior from; fewer give too poor a covariance
STARTING_PRIOR_NODES = 5  # the starting prior's weight in a learned one, against its collapse
NEGLIGIBLE = 1e-3  # of the noise: restarting a weaker component after a fit loses nothing
THIN = 6  # entries per node in the first batch: with fewer, the prior shows in the predictions
THIN_VARIANCE = 0.2  # of its factors' starting prior: more loses to the mean, less to biases
HELD_BACK = 0.02  # the same in a stream too short for a review: more overfits 100 rows
USUAL_BIAS_SHARE = 0.4  # of the values' variance, in all modes' biases, before the batch is seen
USUAL_BIAS_NODES = 1.5  # the weight of that guess in each mode: with less, two nodes decide
BIAS_ROUNDS = 6  # of estimating those shares: more hardly moves them
PROBIT_SPREAD = 1.2  # the deviation of a new cell's score, noise included, under such a prior

FIRST_REVIEW = 500  # entries: a sooner review would learn the priors from next to nothing
EARLY_GROWTH = 0.5  # of the stream between reviews, while priors move most and cost least
EARLY_ENTRIES = 2000  # where that ends: later gives fresher priors, but costs speed
GROWTH = 1.0  # between later reviews, each of which inverts every node's covariance
LATE_ENTRIES = 200_000  # where reviews thin out again, for speed
LATE_GROWTH = 2.0  # between reviews from then on, when the priors hardly move
MANY_NODES = 20_000  # from here on a mode's review is slow enough to put off
ENTRIES_PER_NODE_OF_MANY = 4  # until which it is put off: with fewer, nodes hand their prior back

HEAD_START = 0.25  # the singular vectors' deviation: more is quicker if right, and harder to undo
HEAD_START_ITERATIONS = 4  # more sharpens the vectors, but delays the first batch
RESIDUAL_WEIGHT = 0.7  # of what the values say, against which pairs occur
MOST_RESIDUAL = 3.0  # deviations, so that outliers cannot take the vectors over
BIAS_SHRINKAGE = 2  # entries at zero, so that a rare node's rough bias leaves it a residual
HEAD_START_NODES = 200  # a smaller mode finds its directions quickly by itself
HEAD_START_ENTRIES_PER_NODE = 3  # with fewer, the batch says next to nothing of the vectors

STARTING_NOISE = 0.1  # less trusts the first entries too much, and more learns slowly from them
STARTING_NOISE_ENTRIES = 2.0  # its weight: small, so that the data soon overrule it
NOISE_ENTRIES_AFTER_FIT = 1000.0  # the most weight of a fit's noise: the filter's own memory
VARIABLE_POOLING = 5  # average entries in each variable's noise, for those with hardly any
NODE_POOLING = 250  # average entries in each node's noise: fewer lets quiet nodes overfit
FEWEST_TO_CALIBRATE = 50  # entries; fewer leave under five beyond the 90% quantile
LEAST_LEFT_OUT_NOISE = 0.1  # as a share: bounds the score of an entry that alone fixes its nodes

STRIDE = 1.3  # overshooting each update a little converges faster, and to better optima
WATCHED_ENTRIES = 20_000  # for stopping and intervals: more is steadier, but slows each sweep
MOST_SWEEPS = 200  # bounds the time of a fit that keeps creeping
SMALL_TOLERANCE = 0.0015  # the last sweeps gain about half a percent, worth it on small data
LARGE_TOLERANCE = 0.005  # on large data they are not worth the wait
SMALL_ENTRIES = 100_000  # up to here a sweep is quick, and the small tolerance holds
LARGE_ENTRIES = 1_000_000  # from here the large one holds; between them it is interpolated

FEWEST_ARRAY_CELLS = 50_000  # to be swept as an array: with fewer, NumPy's overhead is too much
CELLS_PER_ARRAY_NODE = 200  # the same for each node
MOST_ARRAY_CELLS = 134_217_728  # which take 540 MB
MOST_MISSING = 0.4  # of an array's cells: from a half on, its entries are the fewer to visit
MOST_MISSING_CELLS = 10_000_000  # whose list takes 200 MB
LEAST_FILLED = 0.2  # of each node's cells: with fewer, taking off the missing loses digits

HIGH_RANK = 23  # of a fit that is given none: it fills its vectors, and 31 gains under 0.5%
LOW_RANK = 11  # where that is more than is needed: it shares the kernels of rank 10
FEWEST_FOR_HIGH_RANK = 1000  # entries: fewer keep only a few components alive
MANY_FOR_A_FIT = 200_000  # nodes, whose covariances take 500 MB at the high rank

FEWEST_MODES_TO_SAMPLE = 3  # on a matrix, sweeps predict as well
FEWEST_TO_SAMPLE = 500  # entries: with fewer the draws explain the noise too
UNSURE_LEVERAGE = 0.1  # a reading's mean share in its own prediction: below it, sweeps do as well
PATCHY = 0.98  # of the pairs of nodes that chance would show: with fewer, fibres are missing
SAMPLING_TOLERANCE = 0.03  # of the sweeps before sampling: later ones overfit patchy data
MOST_ROUNDS = 300  # of the sampler: twice as many gain under half a percent
FEWEST_ROUNDS = 64  # which take about as long as sweeping to the end
MOST_ROUND_WORK = 8_000_000  # visits to entries in one round: then the draws take up to 250 MB
SAMPLING_WORK = 80_000_000  # visits to entries in all rounds, unless they are the fewest
ENTRIES_PER_SOLVE = 100  # that take as long to visit as one node to draw
OPEN_ROUNDS = 10  # under the starting prior, at first: with none, the draws lose 1%
BURN_IN = 0.25  # the share of the rounds that keeps no draws
DRAWS = 32  # kept: more gain little, and slow every prediction
PILOT_ROUNDS = 0.3  # as a share, in the fit that sets intervals: with fewer they come out wider
PILOT_HELD = 0.2  # of the entries, for that fit to predict: fewer leave the intervals' shape noisy
MOST_HELD = 8000  # entries, which fill the sample of residuals
WORTH_OF_DRAWS = 2.0  # against sweeps that fit as well: a mix predicts better than either
STALLED = 10.0  # times the draws' noise: sweeps that are merely cautious leave far less
OVERFITTED_LEVERAGE = 0.5  # beyond it, readings owe their fit mostly to themselves
DRAWS_LAST = 8  # times the fit's entries, by when a stream knows more than its draws
DRAWN_VARIANCE = 0.02  # what the prior of a drawn prior expects: more lets components fit noise
DRAWN_PRIOR_NODES = 2  # its weight: small, so that even three nodes overrule it
NODES_PER_FULL_COLUMN = 10  # with fewer nodes for each column, a drawn covariance is diagonal

STARTING_RIDGE = 100.0  # of a feature, in nodes: it soon moves to what the feature is worth
PRESENCE_WIDTH = 64  # factors of which cells occur, as features: twice as many gain under 0.1%
PRESENCE_NODES = 100  # in a smaller mode, such features gain nothing
MOST_FOR_PRESENCE = 12_000_000  # entries of a matrix: more would no longer fit in flat memory
LEAST_RIDGE = 0.1  # keeps features that repeat each other solvable

SPARE_COMPONENTS = 5  # of a start without biases: with none, sparse tensors end in poor optima
HOPED_NOISE = 0.02  # of the values' variance: from 0.1 on, weak components are switched off
HOPEFUL_SWEEPS = 20  # under that noise, for the components to find their places
SWEEPS_BETWEEN_PRUNING = 40  # fewer would judge components that are still on their way
LEAST_FACTOR_VARIANCE = 1e-4  # keeps products of dead factors clear of slow subnormal numbers
WORTH_OF_COMPONENT = 2.0  # times what it would explain by chance, as in Akaike's criterion
JOINING_ROUNDS = 25  # of least squares between checks: enough where components are distinct
JOINING_TRIES = 20  # of those: with fewer, similar components seem to need a spare one
