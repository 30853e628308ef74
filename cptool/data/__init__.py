"""Reading tables, ids and indices, the catalogue of data sets, and splits."""
