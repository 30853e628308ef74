"""The model of which cells occur, whatever their values. docs/recommending.md describes it."""
