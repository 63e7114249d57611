"""`compare`, and the result that users hold."""
