"""What the rule for matrices reads of each rank: does the spectrum break there?"""

import numpy as np

from bayesrank.core.arrays import FloatArray, IntArray
from bayesrank.families.gaussian.counting.robust import Ladder


def features(ladder: Ladder) -> FloatArray:
    """A row for each rank, to one past the detectable number."""
    table, detectable = ladder.table, ladder.detectable()
    ranks = np.arange(min(detectable + 1, ladder.top) + 1)
    scores = np.array([ladder.step(rank).test.score for rank in ranks.tolist()])
    kinds = {finding.kind for finding in table.findings}
    common = [
        np.log(table.moments.dof),
        np.log(len(table.scales)),
        ladder.equal_noise,
        "ordered_rows" in kinds,
        "smooth_noise" in kinds,
        "counts" in kinds,
        np.log1p(detectable),
    ]
    return np.column_stack(
        [
            np.tile(common, (len(ranks), 1)),
            ranks == 0,
            ranks == 1,
            np.log1p(ranks),
            np.arcsinh(detectable - ranks),
            np.isnan(scores),
            np.arcsinh(np.nan_to_num(scores) / 2),
            np.tanh(np.nan_to_num(scores) / 4 - 0.5),
            *_breaks(table.roots, ranks),
            *_breaks(table.spectrum, ranks),
        ]
    )


def _breaks(values: FloatArray, ranks: IntArray) -> list[FloatArray]:
    """The last eigenvalue kept and the first one left, against each other and against the rest."""
    count = len(values)
    values = np.r_[values[0], values, values[-1], values[-1]].clip(1e-12 * values[0])
    logs, left = np.log(values), np.r_[values[1 : count + 1][::-1].cumsum()[::-1], values[-1]]
    drops = (logs[:-1] - logs[1:])[: max(len(ranks), count // 2) + 1]
    kept, dropped, middle = logs[ranks], logs[ranks + 1], np.median(logs[1 : count + 1])
    later = np.r_[np.maximum.accumulate(drops[::-1])[::-1], 0]
    return [
        np.sqrt(drops[ranks]),
        np.sqrt(later[ranks + 1]),
        np.sqrt(np.r_[0, np.maximum.accumulate(drops)][ranks]),
        np.log1p((kept - middle).clip(0)),
        np.log1p((dropped - middle).clip(0)),
        np.arcsinh(kept - np.log(left[0] / count)),
        np.arcsinh(np.log(left[ranks] / left[0])),
        np.log1p((dropped - np.log(left[ranks] / (count - ranks).clip(1))).clip(0)),
        np.log1p(logs[0] - kept),
    ]
