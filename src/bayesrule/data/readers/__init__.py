"""Files as people save them, read as typed columns; and results written as files."""
