"""The tuned constants of one pass over present cells."""

GROWTH = 0.04  # of the stream between reviews: with stale gains the factors swing to and fro
SURVEYED = 500  # entries before each review: older ones would make the gains lag
WHITENING_RIDGE = 0.3  # of the mean eigenvalue: less is unsafe on sorted files
