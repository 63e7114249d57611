"""Which ranks to try, the recommendation, and the record of the outcome."""
