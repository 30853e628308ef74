"""The options that several commands share, and how they are parsed."""
