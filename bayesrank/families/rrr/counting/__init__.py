"""The detectable and the major number of a reduced rank regression."""
