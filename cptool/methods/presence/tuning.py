"""The tuned constants of the model of which cells occur."""

ABSENT = 20.0  # all cells as zeros weigh this many times the present ones, where the search starts
RIDGE = 0.7  # of the largest singular value of noise, where the search starts
RIDGE_STEP = 1.3  # films lose a tenth of their score two such steps from the best
SWEEPS = 12  # twice as many gain under 0.5%
STEPS = 1  # of conjugate gradients: more sweeps gain more for the time
WARM_SWEEPS = 4  # enough to tell a setting from its neighbour
CONTEXT_ENTRIES = 20.0  # a context with this few is half way to the average one
WIDEST = 128  # twice as many factors gain under 0.5%
SEARCH_WIDTH = 64  # the best setting is the same as for more
MOST_NUMBERS = 16_777_216  # in all tables, so that a million nodes take 64 MB
DEAD = 1e-4  # of the strongest component's weight: a weaker one moves no list

HELD = 0.1  # of the cells: more would change the best setting
LISTS = 2000  # settings 1% apart can then be told apart
LIST_LENGTH = 20  # steadier than the 10 that are usually shown
WORTH_A_MOVE = 0.005  # of the score: further sweeps alone gain as much
MOST_MOVES = 6  # they reach 64 times the absent weight, or 5 times the ridge
SEARCHED_ENTRIES = 1_048_576  # of a matrix, whose sweeps then take 40 ms
HIGHER_ORDER_COST = 8  # an entry of a tensor costs about as much as so many of a matrix
MOST_ENTRIES = 33_554_432  # of a matrix: sorted copies of more would take over 600 MB
SIGNIFICANT = 2.0  # standard errors by which factors must beat popularity

WIDTH_BESIDE_VALUES = 8  # of a stream, where it must cost under a tenth of the filter
WIDTH_ALONE = 32  # of a stream of events: more gain nothing in one pass
FIRST_REVIEW = 16  # entries: the first directions are random in any case
CAUTION = 2.0  # steps after a fit are shortened so, or they would blur its finer factors
AGREEING = 4.0  # standard errors, since the test is looked at again and again
