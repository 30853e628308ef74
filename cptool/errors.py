"""Errors that a user can act on. Their text names the cause and the cure."""


class CptoolError(ValueError):
    """A mistake in the input or the options. The commands print it without a traceback."""


class NotApplicable(CptoolError):
    """The method cannot run on this data, at this size, or without a missing extra."""


class Breakdown(CptoolError):
    """The method's numbers stopped making sense. Raised in place of predicting NaN."""
