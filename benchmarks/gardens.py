"""How often does the robot solve a garden, and with how many plants? It resumes.

The seeds start at 1,000. Lower ones were used while the robot was developed.
"""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from resume import Progress

from infoyield.mendel.discovery import discover
from infoyield.mendel.garden import NAMES

FIRST = 1000


def play(garden, seed, strategy):
    began = time.process_time()
    found = discover(garden, seed=seed, strategy=strategy)
    return [
        found.solved,
        found.declared and not found.solved,
        found.plants,
        time.process_time() - began,
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="2 seeds of each garden")
    quick = parser.parse_args().quick
    cases = [(name, "planned", 10) for name in NAMES] + [
        ("random", s, 50) for s in ("planned", "random")
    ]
    progress, results = Progress(f"gardens-{'quick' if quick else 'full'}"), {}
    print("| garden | crosses | seeds | solved | wrong | median plants | median CPU seconds |")
    print("|---" * 7 + "|")
    with ProcessPoolExecutor() as pool:

        def pair(garden, seed, strategy):
            return list(pool.map(play, [garden] * 2, [seed, seed + 1], [strategy] * 2))

        for garden, strategy, count in cases:
            seeds = range(FIRST, FIRST + (2 if quick else count), 2)
            rows = [
                progress.get(f"{garden} {strategy} {s}", pair, garden, s, strategy) for s in seeds
            ]
            solved, wrong, plants, seconds = np.vstack(rows).T
            results[garden, strategy] = solved.mean(), wrong.mean(), np.median(plants)
            print(
                f"| {garden} | {strategy} | {len(solved)} | {solved.sum():.0f} | {wrong.sum():.0f} "
                f"| {np.median(plants):.0f} | {np.median(seconds):.1f} |"
            )
    progress.finish()
    _, wrong, plants = results["random", "planned"]
    solves = all(own[0] >= 0.9 for (_, strategy), own in results.items() if strategy == "planned")
    sys.exit(0 if solves and wrong <= 0.05 and plants <= results["random", "random"][2] / 2 else 1)


if __name__ == "__main__":
    main()
