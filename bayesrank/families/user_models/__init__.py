"""WBIC, the evidence and sBIC for PyMC models that users write."""
