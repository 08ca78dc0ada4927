"""The workloads of against_peers.py, their true values, and each program's way to run them."""
