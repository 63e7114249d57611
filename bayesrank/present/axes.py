"""The axis that the plots of a comparison share."""

from matplotlib.axes import Axes

from bayesrank.core.figures import label_ticks
from bayesrank.selection.comparison import Comparison


def rank_axis(result: Comparison, ax: Axes) -> None:
    """The rows of the table along x, with the recommended one shaded."""
    label_ticks(ax.xaxis, result.table.index, 16)
    ax.set_xlabel(result.noun)
    ax.axvline(result.table.index.get_loc(result.rank), color="0.92", linewidth=14, zorder=0)
