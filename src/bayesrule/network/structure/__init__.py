"""Learning the arcs of a network from a table."""
