"""Does a planned plate hold more bits than the best of many random ones? It resumes."""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from resume import Progress

import infoyield
from infoyield.drafting.new_study import create_study


def planned(study):
    chosen = study.plan(runs=96, goal="everything").round
    return [chosen.bits, chosen.error]


def at_random(study, index):
    experiments = study.model.design.experiments()
    rows = np.random.default_rng(index).integers(len(experiments), size=96)
    found = study.score([experiments.setting(row) for row in rows], goal="everything").plans[0]
    return [found.bits, found.error]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="3 random plates, not 100")
    count = 3 if parser.parse_args().quick else 100
    progress = Progress(f"plate-{count}")
    with tempfile.TemporaryDirectory() as scratch:
        create_study(Path(scratch, "enzyme"), "enzyme")
        study = infoyield.load(Path(scratch, "enzyme"))
    ours = progress.get("planned", planned, study)
    others = sorted(progress.get(f"random {i}", at_random, study, i) for i in range(count))
    progress.finish()
    print("| 96 wells | bits | error |\n|---|---|---|")
    rows = {"planned": ours, f"best of {count} random": others[-1], "median": others[count // 2]}
    for name, (bits, error) in rows.items():
        print(f"| {name} | {bits:.2f} | {error:.2f} |")
    sys.exit(0 if ours[0] > others[-1][0] else 1)


if __name__ == "__main__":
    main()
