"""The sizes at which work changes its path: sampling, holding rows out, and reading in batches.

Read them as `sizes.NAME` at the time of use. The tests shrink them all, so that small tables take
the paths of huge ones.
"""

SAMPLE_ROWS = 2**16
"""The most rows from which kinds, bins and trees are chosen. A smaller table is read only once."""

HELD_ROWS = 10_000
"""About how many training rows get held-out scores."""

LEAST_BOOSTED_ROWS, MOST_BOOSTED_ROWS = 4_000, 200_000
"""From how many rows on `auto` tries boosted trees, and about how many it grows them on at most."""

HASHED_ROWS = 4096
"""The most rows whose hashes a model keeps, to know them again in an update."""

BATCH_CELLS = 2**21
"""About how many cells of a table in memory make one batch."""

BATCH_BYTES = 2**23
"""About how many bytes of a file make one batch."""

OUT_OF_BAG_ROWS = 2_000_000
"""From this many rows on, a tree counts only the rows that were left out of its bag."""

SAVINGS = 2**18
"""How many different savings of review are told apart, when a capacity is shared out."""
