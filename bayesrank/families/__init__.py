"""The model families, one folder each. None is imported here: a run pays only for its own."""
