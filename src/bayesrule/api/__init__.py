"""The public functions and the `Model`: keywords, their text, and one call to the work."""
