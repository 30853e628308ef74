"""Statistics, tables and figures of saved runs. Editing these never makes a run stale."""
