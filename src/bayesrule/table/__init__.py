"""Files, frames and arrays as batches of rows, and results as files."""
