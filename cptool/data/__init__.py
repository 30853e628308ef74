"""Reading and writing tables: their ids, values and times. Also the named data sets."""
