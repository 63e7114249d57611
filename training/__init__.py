"""Rebuilding the learned rules from simulations. No real data are used."""
