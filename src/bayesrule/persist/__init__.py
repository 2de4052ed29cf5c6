"""The model file: its own structs, their checks, and the migrations between versions."""
