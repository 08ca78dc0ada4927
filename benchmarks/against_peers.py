"""Our side of the dosing workloads: the least care that is accurate enough, and its time."""

import argparse

from peers import ours
from peers.dosing import DOSINGS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("workloads", nargs="*", default=list(DOSINGS))
parser.add_argument("--quick", action="store_true")
parser.add_argument("--ours-only", action="store_true")
options = parser.parse_args()
for name in options.workloads:
    print(name, ours.dosing(name, options.quick), flush=True)
