"""Finding the groups of dependent rows: copies, a subject column, and runs of neighbours."""
