from pathlib import Path

import numpy as np

import bayesrank as br

ROOT = Path(__file__).parent.parent
FILES = ROOT / "tests" / "files"
QUICK = ("bic", "sbic", "lrt")


def compare(family, criteria=QUICK, **options):
    return br.compare(family, criteria=criteria, **{"seed": 0, "progress": False, **options})


def assert_within_error(first, second, errors=4.0):
    """Two (value, error) pairs agree within Monte Carlo error."""
    gap, error = np.abs(np.subtract(first[0], second[0])), np.hypot(first[1], second[1])
    assert np.all(gap <= errors * error + 1e-6), f"{first} and {second} differ"


def sampled(result, name="wbic"):
    return result.table[name].to_numpy(), result.table[f"{name}_mcse"].to_numpy()


def has_note(result, *words):
    return any(all(word in note for word in words) for note in result.notes)


def assert_level(p_values, low=0.03, high=0.07):
    """The rejection rate at α = .05 is in the range, allowing for the number of p-values."""
    rate, slack = np.mean(np.asarray(p_values) <= 0.05), 2 * np.sqrt(0.05 * 0.95 / len(p_values))
    assert low - slack <= rate <= high + slack
