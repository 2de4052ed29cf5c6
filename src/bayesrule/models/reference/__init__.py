"""What a model keeps of its training rows, so that new rows can be compared with them."""
