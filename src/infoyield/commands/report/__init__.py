"""The numbers of a report. `Reporter` works out each part when it is first asked for.

`comparisons` sets readings beside `bands` of prediction, along the `views` that suit the study.
`unknowns`, `landscape`, `curves`, `residuals` and `plates` each serve one further plot, on `axes`
that they choose alike. `methods` says in words how it was all done.
"""

from infoyield.commands.report.reporter import Reporter

__all__ = ["Reporter"]
