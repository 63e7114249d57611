"""Fit the learned rules again: ``python -m training.rebuild [RULE ...]``. It needs ``.[train]``."""

import argparse
import json
from itertools import pairwise
from pathlib import Path

import joblib
import numpy as np

from bayesrank.core.threads import serial_blas
from bayesrank.families.gaussian.counting import scales, spectra
from bayesrank.families.gaussian.counting.robust import Ladder
from bayesrank.families.gaussian.counting.tables import correct_covariance, correct_table
from bayesrank.numerics import network
from training import matrices, questionnaires

SIMULATORS = {"questionnaire": questionnaires.draw, "matrix": matrices.draw}
SETS = {"questionnaire": 24_000, "matrix": 16_000}
NETWORKS, WIDTHS, EPOCHS, BATCH = 4, (48, 24), 14, 128


def example(rule, index):
    """The features of one simulated table, and its true numbers."""
    rng, factors = np.random.default_rng([len(rule), index]), rule == "questionnaire"
    data, truth = SIMULATORS[rule](rng)
    if data.shape[1] < 3:
        return np.empty((0, 0)), truth
    with serial_blas:
        if rng.random() < 0.05 and len(data) > data.shape[1] and np.isfinite(data).all():
            table = correct_covariance(np.cov(data.T), len(data), factors=factors)
        else:
            table = correct_table(data, factors=factors)
        ladder = Ladder(table, may_be_equal=not factors)
        rows = (
            scales.features(ladder, scales.structures(ladder))
            if factors
            else spectra.features(ladder)
        )
    return rows.astype(np.float32), truth


def train(examples):
    """Networks whose scores, normalised over a table's ranks, give its truth most probability."""
    import torch

    torch.set_num_threads(1)
    # A number that the data cannot show is taught as the largest that they can.
    examples = [(rows, np.minimum(truth, len(rows) - 1)) for rows, truth in examples if len(rows)]
    stacked = np.vstack([rows[:12] for rows, _ in examples]).astype(np.float64)
    centre, scale = stacked.mean(axis=0).round(4), stacked.std(axis=0).round(4)
    inputs = [torch.tensor(network.windows(rows, centre, scale)).float() for rows, _ in examples]
    truths = torch.tensor(np.array([truth for _, truth in examples]))
    sizes, networks = [inputs[0].shape[1], *WIDTHS, truths.shape[1]], []
    for seed in range(NETWORKS):
        torch.manual_seed(seed)
        layers = [torch.nn.Linear(a, b) for a, b in pairwise(sizes)]
        model = torch.nn.Sequential(
            *[part for each in layers for part in (each, torch.nn.ReLU())][:-1]
        )
        optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.1)
        steps = EPOCHS * -(-len(inputs) // BATCH)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, total_steps=steps)
        for _ in range(EPOCHS):
            for batch in torch.randperm(len(inputs)).split(BATCH):
                tables = [inputs[i] for i in batch.tolist()]
                lengths = torch.tensor([len(rows) for rows in tables])
                rows = torch.cat(tables)
                # A little noise keeps the rule from leaning on the simulator's fine detail.
                scores = model(rows + 0.05 * torch.randn_like(rows))
                padded = torch.full((len(batch), int(lengths.max()), sizes[-1]), -1e9)
                padded[torch.arange(padded.shape[1]) < lengths[:, None]] = scores
                optimiser.zero_grad()
                torch.nn.functional.cross_entropy(padded, truths[batch]).backward()
                optimiser.step()
                schedule.step()
        networks.append(
            [
                [
                    part.detach().double().numpy().round(3).tolist()
                    for part in (each.weight.T, each.bias)
                ]
                for each in layers
            ]
        )
    return {"centre": centre.tolist(), "scale": scale.tolist(), "networks": networks}


def write(rule, numbers, beside=spectra):
    text = json.dumps(numbers, separators=(",", ":"))
    Path(beside.__file__).with_name(f"{rule}.json").write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rules", nargs="*", metavar="RULE", help=", ".join(SIMULATORS))
    for name in parser.parse_args().rules or SIMULATORS:
        jobs = (joblib.delayed(example)(name, index) for index in range(SETS[name]))
        write(name, train(joblib.Parallel(-1, verbose=1)(jobs)))
