"""The way from a rating to a distance, and back (Ramsay 1977, 1982)."""

import numpy as np

from bayesrank.core.arrays import FloatArray
from bayesrank.core.threads import lazy
from bayesrank.families.mds.laws.form import Form
from bayesrank.families.mds.laws.rating_kernel import LINEAR, POWER, SPLINE, Curve, transform
from bayesrank.families.mds.laws.spline import knots_for, spline_basis


class Response:
    """The working values ``y`` are the ratings over their typical size, or the logs of that."""

    def __init__(self, values: FloatArray, form: Form) -> None:
        self._form, self.log = form, form.errors == "lognormal"
        typical = np.exp(np.log(values).mean()) if self.log else np.sqrt(np.mean(values**2))
        self.unit = float(typical)
        self.y = self.working(form.ends.to_cuts(values))
        #: The curve's parameters.
        self.size = {"linear": 0, "power": 1, "spline": form.knots or 0}[form.response]

    def working(self, values: FloatArray) -> FloatArray:
        return np.log(values / self.unit) if self.log else values / self.unit

    def natural(self, y: FloatArray) -> FloatArray:
        """The inverse of `working`."""
        return self.unit * (np.exp(y) if self.log else y)

    @lazy
    def _spline(self) -> tuple[FloatArray, FloatArray]:
        """The knots, and each basis function's mean over the ratings."""
        knots = knots_for(self.y, self.size)
        return knots, spline_basis(self.y, knots)[0].mean(axis=1, keepdims=True)

    @lazy
    def _shift(self) -> float:
        """A power has no finite slope at zero, so data that reach it are moved up a little."""
        low = self.y.min()
        return 0.0 if low > 0 else float((self.y[self.y > low].min() - low) / 2 - low)

    def curve(self, y: FloatArray) -> Curve:
        """At the working values ``y``, which need not be those observed."""
        none, response = np.empty((0, 0)), self._form.response
        if response == "spline":
            basis, slopes = spline_basis(y, self._spline[0])
            return Curve(y, SPLINE, self.log, basis - self._spline[1], slopes)
        if response == "power" and self.log:
            return Curve(y, SPLINE, True, y[None].copy(), np.ones((1, len(y))))
        if response == "power":
            return Curve(np.log(y + self._shift), POWER, False, none, 1 / (y + self._shift)[None])
        return Curve(y, LINEAR, self.log, none, none)

    @lazy
    def _grid(self) -> tuple[FloatArray, Curve]:
        grid = np.linspace(self.y.min(), self.y.max(), 400)
        return grid, self.curve(grid)

    def on_grid(self, v: FloatArray) -> tuple[FloatArray, FloatArray]:
        """A fine grid over the working values, and h on it."""
        return self._grid[0], transform(self._grid[1], v)[0]

    def ratings(self, h: FloatArray, v: FloatArray) -> FloatArray:
        """The ratings that give ``h``. Beyond the data, a curve goes on as a line."""
        y = h
        if self.size:
            grid, curve = self.on_grid(v)
            ends = np.diff(curve)[[0, -1]] / np.diff(grid)[[0, -1]]
            low, high = np.maximum(ends, np.ptp(curve) / np.ptp(grid) / 2)
            beyond = np.minimum(h - curve[0], 0) / low + np.maximum(h - curve[-1], 0) / high
            y = np.interp(h, curve, grid) + beyond
        return self._form.ends.to_scale(self.natural(y))
