"""What a model remembers of the rows that it has learned, so that it learns none twice."""
