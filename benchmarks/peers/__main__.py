"""Runs one side of one workload, and prints JSON: python -m peers SIDE KIND WORKLOAD quick|full."""

import json
import sys
from importlib import import_module

side, kind, workload, length = sys.argv[1:]
print(json.dumps(getattr(import_module(f"peers.{side}"), kind)(workload, length == "quick")))
