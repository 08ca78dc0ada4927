"""False alarms, power and speed of the audit of a sequence, on simulated sequences. It resumes."""

import argparse
import statistics
import sys
import tempfile
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from resume import Progress
from timing import time_once

from infoyield.randomness import audit

FAIR = [(2, 50), (2, 500), (2, 2001), (2, 10_000), (6, 50), (6, 10_000), (26, 100), (26, 10_000)]
RARE = [200, 5000]
MILLION, MOST_MEGABYTES = 1_000_000, 500


def alarm(kind, size, length, seed):
    rng = np.random.default_rng([zlib.crc32(kind.encode()), size, length, seed])
    if kind == "rare":
        return not audit(rng.random(length) < 0.05, rng=rng).independent
    if kind == "fair":
        sequence = rng.integers(size, size=length)
    else:
        sequence = np.cumsum(rng.random(length) < 0.6) % 2
    return audit(sequence, rng=rng).verdict == "patterned"


def rates(progress, count):
    cases = [(f"{k} fair symbols, length {n:,}", "fair", k, n) for k, n in FAIR]
    cases += [(f"order alone, one symbol in 20, length {n:,}", "rare", 2, n) for n in RARE]
    cases += [("switching 60% of the time, length 500", "switching", 2, 500)]
    print("| sequence | sequences | alarms | target |\n|---|---|---|---|")
    with ProcessPoolExecutor() as pool:

        def share(case, trials):
            columns = [[part] * trials for part in case]
            return sum(pool.map(alarm, *columns, range(trials), chunksize=10)) / trials

        for name, *case in cases:
            is_true = case[0] != "switching"
            trials = count if is_true else count // 4
            found = progress.get(name, share, case, trials)
            target = "at most 5%" if is_true else "at least 90%"
            print(f"| {name} | {trials:,} | {found:.1%} | {target} |")
            yield found <= 0.05 if is_true else found >= 0.9


def timed(arguments, folder, repeats):
    timings = [time_once([sys.executable, *arguments], folder) for _ in range(repeats)]
    return statistics.median(t.seconds for t in timings), max(t.megabytes for t in timings)


def speeds(progress, folder, repeats):
    base, _ = progress.get("import", timed, ["-c", "import scipy.stats"], folder, repeats)
    print("\n| a million symbols | seconds | peak MB | x import scipy.stats | target |")
    print("|---|---|---|---|---|")
    forms = {"2 in a string": ("HT", ""), "10 in a column": ("0123456789", "\n")}
    for name, (alphabet, gap) in forms.items():
        symbols = np.random.default_rng(0).choice([*alphabet], MILLION)
        (folder / "sequence.txt").write_text(gap.join(symbols.tolist()))
        command = ["-m", "infoyield", "randomness", "sequence.txt", "--json"]
        seconds, megabytes = progress.get(name, timed, command, folder, repeats)
        figures = f"{seconds:.1f} | {megabytes:.0f} | {seconds / base:.1f}"
        print(f"| {name} | {figures} | 10 x; {MOST_MEGABYTES} MB |")
        yield seconds <= 10 * base and megabytes <= MOST_MEGABYTES


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="40 sequences of a kind, not 600")
    count, repeats = (40, 1) if parser.parse_args().quick else (600, 3)
    progress = Progress(f"sequences-{count}")
    with tempfile.TemporaryDirectory() as folder:
        met = [*rates(progress, count), *speeds(progress, Path(folder), repeats)]
    progress.finish()
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
