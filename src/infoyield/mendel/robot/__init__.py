"""The robot. It sees looks and pedigrees, and nothing of how a garden works.

Start with `working.Robot`, its loop. `ideas` explain one trait each, and `theories` join them on
chromosome `maps`. `records` gives their likelihoods for the plants grown so far, and `choosing`
picks the crosses that would teach the most.
"""
