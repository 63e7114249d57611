"""Judgements as xarray objects: for a saved result, and for ArviZ's ``observed_data``."""

from __future__ import annotations

import numpy as np

from bayesrank.core.deferred import xr
from bayesrank.core.labels import storable
from bayesrank.families.mds.data.judgements import Comparisons, Copies, Judgements, Ratings

_OF_RATINGS = {"pair": "pair", "subject_number": "subject", "dissimilarity": "values"}
_OF_COMPARISONS = ("first", "second", "yes", "trials")


def to_dataset(data: Judgements) -> xr.Dataset:
    """The judgements as numbers."""
    coords = {"object": storable(data.objects)}
    if isinstance(data, Comparisons):
        arrays = {name: ("comparison", getattr(data, name)) for name in _OF_COMPARISONS}
        return xr.Dataset(arrays, coords)
    arrays = {name: ("judgement", getattr(data, field)) for name, field in _OF_RATINGS.items()}
    coords["subject"] = storable(data.subjects)
    if data.copies:
        arrays["place"] = "given_object", data.copies.places
        coords["given_object"] = storable(data.copies.labels)
    return xr.Dataset(arrays, coords)


def from_dataset(data: xr.Dataset) -> Judgements:
    """The inverse of `to_dataset`."""
    objects = data.indexes["object"]
    if "trials" in data:
        return Comparisons(objects, *(data[name].values for name in _OF_COMPARISONS))
    copies = Copies(data.indexes["given_object"], data["place"].values) if "place" in data else None
    pair, subject, values = (data[name].values for name in _OF_RATINGS)
    return Ratings(objects, data.indexes["subject"], pair, subject, values, (), copies)


def observed(data: Judgements) -> xr.DataArray:
    """Every judgement, with the labels of its objects."""
    if isinstance(data, Comparisons):
        cell, response = data.each_trial()
        labels = data.pair_labels(data.first[cell]) | data.pair_labels(data.second[cell], "c", "d")
        values, name, axis = response.astype(np.int8), "response", "trial"
    else:
        labels = data.pair_labels(data.pair)
        if len(data.subjects) > 1:
            labels["by"] = storable(data.subjects)[data.subject]
        values, name, axis = data.values.copy(), "dissimilarity", "judgement"
    coords = {axis: np.arange(data.n)} | {k: (axis, storable(each)) for k, each in labels.items()}
    return xr.DataArray(values, coords, axis, name=name)
