"""One reader for each file format. A reader finds a table's rows, and leaves typing to others."""
