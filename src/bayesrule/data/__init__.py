"""Files, frames and arrays as batches of rows."""
