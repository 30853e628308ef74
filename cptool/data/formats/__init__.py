"""A reader for each file format. Each gives named columns, in batches."""
