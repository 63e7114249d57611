"""How many dimensions of a table are detectable, and how many are major. Nothing is compiled."""
