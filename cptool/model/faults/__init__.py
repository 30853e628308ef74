"""Finding what went wrong: `detect` on data at rest, and the alerts of a stream."""
