"""Judgements as they were given: read, checked and stored. Nothing here fits a model."""
