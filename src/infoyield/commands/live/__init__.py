"""Experiments that run trial by trial: ask for a trial, run it, tell its result.

Start with `trials.Live`, which checks each result and writes it in the journal. `chooser` keeps the
belief up to date and picks the next run.
"""

from infoyield.commands.live.trials import Live, Trial

__all__ = ["Live", "Trial"]
