"""The commands: arguments, one library call, output."""
