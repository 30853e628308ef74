"""What a model remembers of the rows that it has learned, so that it learns none twice.

Each row is hashed to a 64-bit key (`tags`). Keeping all keys would take as much room as the data,
so a `History` has three bounded summaries of them:

- `marks`: a few sums for each input. They find a whole earlier file inside a new one.
- `timeline`: the latest keys, and sums by time. They find the old part of a window in time.
- `sketch`: a sample of keys. It estimates any other overlap, but cannot say which rows those are.

`inputs` passes each file through a `Sieve`, which drops the rows that the first two find, and
refuses a file in which the third finds many more. `bookmarks` does this for models of format 1.
"""
