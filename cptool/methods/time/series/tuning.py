"""The tuned constants of long series. `python -m benchmarks constants` checks them."""

REGULAR_SHARE = 0.8  # of the gaps that are whole steps: those between random times pass 0.4
STEPS_IN_UNEVEN_GAP = 4  # more places uneven readings more exactly, on a larger grid
FEWEST_STEPS = 7  # readings of an average series: fewer show no course of its own
FILL = 0.1  # the least share of the grid that has readings, which bounds its memory
FILL_OF_SEVERAL = 0.3  # the same for several modes, whose moving nodes do better on sparse grids
STEPS_OF_SEVERAL = 1000  # from which several modes with no season gain by levels of their own

EVIDENCE = 6.0  # the log likelihood ratio that a season needs: chance passes it once in thousands
FEWEST_CYCLES = 2.5  # of a period that is not the calendar's: fewer look like any slow swing
FEWEST_NEIGHBOURS = 6  # frequencies on each side of a line: fewer give too rough a background
NEIGHBOURHOOD = 0.15  # of a frequency: with more, a broad hump would pass for a line
WEEK_SCORE = 2.5  # standard errors by which days a week apart are more alike than their neighbours
OTHER_SCORE = 4.5  # the same for any other number of cycles, which is far less usual
LONGEST_CYCLE = 1440  # steps with a profile value each, as a day of minutes has
MOST_KINDS = 31  # of cycle in a longer season, each with a profile of its own
WAVE_HARMONICS = 8  # of a smooth season: more follow a sharper shape, at a cost in time
WAVE_RIDGE = 1e-4  # for each reading: more steadies a series that covers part of a period

RANK = 32  # if none is given: more gain little on many series, and take much longer
STRONG_SEASON = 0.4  # of the variance: a weaker one cannot tell its cycles' deviations from weather
TREND_SCORE = 3.0  # standard errors that a slope needs: wandering series often show two
PHASES_PER_COMPONENT = 3  # of a season: more components begin to fit single series' days
FACTORS_PER_SERIES = 0.67  # at most: with more, a factor stands in for one series' own level
FIRST_SEASON = 0.1  # the deviation that a season's factors start with, small so that they part
FIRST_LOADING = 0.05  # the same for the loadings of the shared factors
FIRST_NOISE = 0.1  # of the values' variance, until the first sweep has found it
LEAST_SEEN = 2.0  # a factor's signal over the noise: more saves time, and loses faint factors
LEAST_LOADING = 1e-5  # in a factor's prior variance, so that an idle one can come back
ROWS_PER_COORDINATE = 3  # from which a prior has a full covariance: fewer give too poor a one
SCATTER = 0.003  # added to a diagonal prior's sum of squares, against its collapse
FULL_SCATTER = 0.1  # the same for a full one, which has more rows to outweigh it
MOST_KEPT = 0.995  # of a shared factor at each step: slower change is left to the levels
MOST_CYCLE_KEPT = 0.9  # of a cycle's deviation in the next: with more, what is usual drifts off
KIND_ROOM = 0.1  # of each variance, added to the kinds' prior: few cycles span few directions
CYCLE_TAILS = 4  # degrees of freedom: few, so that a holiday counts for little
SHORTEST_SWING = 1.5  # steps over which the quickest swing fades: a quicker one is noise
SWING_RATIO = 5.0  # between the spans of the swings: mixtures of them fill what lies between
POOLING = 2.0  # degrees of freedom by which a series' variances lean on the others'
MOST_CHANGE = 3.0  # of a variance in one sweep, since a larger step overshoots
LEAST_NOISE = 1e-5  # of the values' variance, below which sums in float32 are too rough
LEAST_NOISE_SHARE = 0.2  # of what is new at each step: with less, the sweeps hardly move
LEAST_UNIT = 1e-4  # of the values' deviation, for series that lie exactly on their trend
LEAST_DRIFT = 1e-5  # of the noise, in a filtered level's steps: more follows sooner, and jitters
PHASE_POOLING = 50  # readings at the usual noise in each phase's own, for those with few
TAILS = 4.0  # the degrees of freedom of noise with heavy tails: fewer ignore real peaks
HEAVY_TAILS = 5.5  # the 99.5% error over the median one, which is 4.2 if they are Gaussian
FEWEST_FOR_TAILS = 400  # readings, of which two lie beyond that quantile

SWEEPS = 200  # of a fit: more gain a little accuracy, in proportion to their time
SWEEPS_IF_LARGE = 120  # fewer do, since each draw from much data is close to the mean
LARGE_GRID = 1_000_000  # cells, from which a fit takes the smaller number of sweeps
SWEEPS_ALONE = 40  # where there is only a local course, whose variances settle quickly
SHARED_FROM = 0.08  # of the sweeps, so that the season first takes what is seasonal
LOCAL_FROM = 0.15  # of the sweeps, so that the factors first take what is shared
CHECK_FROM = 0.25  # of the sweeps: from here the hidden readings are predicted
KEEP_FROM = 0.5  # of the sweeps: from here all readings are learned, and the draws averaged
HIDDEN = 0.08  # of the readings: more calibrate more exactly, and slow the settling
CALIBRATING = 30  # hidden readings, which count as much as the group before them

CATCH_UP = 200  # last steps that a new filter runs over in full, which sets its intervals
FIRST_REVIEW = 24  # entries of a stream, from which it may prove to be long series
REVIEW_GROWTH = 1.5  # of the stream between reviews: less is fresher, and slower
REVIEW_SWEEPS = 30  # of a review: more gain a little accuracy, in proportion to their time
OPENING_STEPS = 4096  # after which a stream's last review comes, and its entries are dropped
OPENING_ENTRIES = 4_000_000  # the same bound on memory, for very many series
PATIENCE = 4096  # entries, after which a stream that fills no grid is left to moving nodes
