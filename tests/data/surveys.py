"""One small questionnaire, in the forms in which researchers have it."""

import json

import numpy as np
import pandas as pd

AGREE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
_RNG, _N = np.random.default_rng(0), 240
CODES = pd.DataFrame(
    np.digitize(_RNG.normal(size=(_N, 1)) + _RNG.normal(size=(_N, 6)), [-1.4, -0.5, 0.5, 1.4]) + 1,
    columns=[f"q{j}" for j in range(1, 7)],
)
QUESTIONS = {name: f"I like, on the whole, thing {name}." for name in CODES}
PLATFORM = pd.DataFrame(
    {
        "StartDate": pd.date_range("2024-03-01", periods=_N, freq="h").astype(str),
        "Status": "IP Address",
        "Progress": _RNG.choice([100, 100, 80], _N),
        "Duration (in seconds)": _RNG.integers(90, 900, _N),
        "Finished": _RNG.choice(["True", "False"], _N),
        "ResponseId": [f"R_{i:04x}" for i in range(_N)],
        "LocationLatitude": _RNG.uniform(30, 50, _N).round(4),
        "LocationLongitude": _RNG.uniform(-120, -70, _N).round(4),
    }
)


def in_words(codes, scale=AGREE):
    return codes.map(lambda code: scale[int(code) - 1], na_action="ignore")


def qualtrics(answers, ids=True):
    """Its CSV export has the questions and their IDs under the header, and its xlsx no IDs."""
    table = PLATFORM.join(answers)
    top = [[QUESTIONS.get(name, name) for name in table]]
    top += [[json.dumps({"ImportId": name}) for name in table]] * ids
    return pd.concat([pd.DataFrame(top, columns=table.columns), table])
