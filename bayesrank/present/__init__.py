"""Text, plots and the report."""
