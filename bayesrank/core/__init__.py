"""Errors, labels, seeds, threads, progress and files: what every layer uses."""
