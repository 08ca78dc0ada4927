"""The report's plots. Each takes the report's numbers, and gives a `Plot` or else a sentence on
why there is nothing to show. `drawing` holds what they share."""

from collections.abc import Callable

from infoyield.report.charts import Plot
from infoyield.report.plots.beliefs import plot_parameters, plot_probabilities
from infoyield.report.plots.data import plot_data
from infoyield.report.plots.drawing import Source
from infoyield.report.plots.information import plot_information
from infoyield.report.plots.plates import plot_plates
from infoyield.report.plots.residuals import plot_residuals
from infoyield.report.plots.yields import plot_yields

PLOTS: dict[str, Callable[[Source], Plot | str]] = {
    "data": plot_data,
    "probabilities": plot_probabilities,
    "parameters": plot_parameters,
    "information": plot_information,
    "yield": plot_yields,
    "residuals": plot_residuals,
    "plates": plot_plates,
}

__all__ = ["PLOTS", "Source"]
