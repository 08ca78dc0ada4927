"""Allocating a table of subjects, and later testing the outcomes that were written in it."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from infoyield.commands.balance import Balance, balance
from infoyield.errors import Mistakes, refuse
from infoyield.randomness.allocation import Allocation, allocate
from infoyield.randomness.generators import lasting_stream
from infoyield.randomness.randomisation import randomisation_test
from infoyield.results import Result
from infoyield.streams import stream
from infoyield.tables.grid import show
from infoyield.tables.names import Names
from infoyield.tables.numbers import parse_number
from infoyield.tables.subjects import Rule, Subjects, read_allocated, read_subjects, write_allocated
from infoyield.tables.writing import WORKBOOK, check_new

SEEDS = 10**12


@dataclass(frozen=True)
class Allocated(Result):
    """`arms` gives each arm's size. The last three figures are None unless rerandomised."""

    title: str
    file: str
    method: str
    seed: int
    arms: Mapping[str, int]
    strata: tuple[str, ...]
    balance: tuple[Balance, ...]
    imbalance: float | None
    threshold: float | None
    acceptance: float | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class ArmOutcome:
    measured: int
    missing: int
    mean: float | None


@dataclass(frozen=True)
class ArmsCompared(Result):
    """A randomisation test of one `outcome`, under the rule that the file records."""

    title: str
    outcome: str
    method: str
    arms: Mapping[str, ArmOutcome]
    p_value: float
    error: float
    redraws: int
    notes: tuple[str, ...]


def allocate_table(
    path: Path,
    arms: Sequence[str],
    *,
    strata: Sequence[str] = (),
    covariates: Sequence[str] = (),
    blocks: bool = False,
    id_column: str | None = None,
    out: Path | None = None,
    seed: int | None = None,
) -> Allocated:
    """Allocate the subjects at `path`, and write them with their arms to a new file."""
    mistakes = Mistakes()
    if blocks and covariates:
        mistakes.add(
            "--blocks and --balance cannot be combined",
            "Use --blocks if subjects arrive one by one, or --balance if all are measured already.",
        )
    out = out or path.parent / f"{path.stem}_allocated{WORKBOOK}"
    check_new(out, "an allocation", mistakes)
    mistakes.raise_any()
    subjects = read_subjects(path, id_column, strata, covariates)
    plain = "stratified" if strata else "complete"
    rule = Rule(
        method="rerandomised" if covariates else "blocked" if blocks else plain,
        seed=secrets.randbelow(SEEDS) if seed is None else seed,
        subjects=len(subjects.table),
        arms=tuple(arms),
        strata=tuple(subjects.strata),
        balance=tuple(subjects.covariates),
    )
    allocation = _draw(subjects, rule)
    codes, scheme = allocation.codes, allocation.scheme
    rows = [
        row
        for name, values in {**subjects.strata, **subjects.covariates}.items()
        for row in balance(name, values, codes, arms)
    ]
    if small := int((np.bincount(scheme.strata) < len(arms)).sum()):
        subjects.table.note(
            f"{small:,} of the {scheme.strata.max() + 1:,} strata cannot hold every arm. "
            "For a measurement such as weight, use --balance in place of --strata"
        )
    write_allocated(out, subjects.table, [arms[code] for code in codes], rule)
    return Allocated(
        title="",
        file=str(out),
        method=rule.method,
        seed=rule.seed,
        arms=dict(zip(arms, np.bincount(codes).tolist(), strict=True)),
        strata=rule.strata,
        balance=tuple(rows),
        imbalance=allocation.imbalance if covariates else None,
        threshold=scheme.threshold if covariates else None,
        acceptance=scheme.acceptance if covariates else None,
        notes=tuple(dict.fromkeys(subjects.table.notes)),
    )


def compare_arms(path: Path, outcome: str, *, seed: int | None = None) -> ArmsCompared:
    """Test the column `outcome` of an allocated table. `seed` affects only the redraws."""
    subjects, rule, written, values = read_allocated(path, outcome)
    allocation = _draw(subjects, rule)
    codes = allocation.codes
    _check_unchanged(path, written, [rule.arms[code] for code in codes], rule)
    rng = stream(rule.seed if seed is None else seed, "randomisation test")
    test = randomisation_test(allocation, values, rng=rng)
    arms = {}
    for code, arm in enumerate(rule.arms):
        seen = (own := values[codes == code])[~np.isnan(own)]
        mean = float(seen.mean()) if len(seen) else None
        arms[arm] = ArmOutcome(len(seen), len(own) - len(seen), mean)
    notes = tuple(dict.fromkeys(subjects.table.notes))
    return ArmsCompared(
        "", outcome, rule.method, arms, test.p_value, test.error, test.n_resamples, notes
    )


def _draw(subjects: Subjects, rule: Rule) -> Allocation:
    return allocate(
        rule.subjects,
        rule.arms,
        method=rule.method,
        strata=subjects.strata or None,
        covariates=subjects.covariates or None,
        rng=lasting_stream(rule.seed, "allocation"),
    )


def _check_unchanged(path: Path, written: Sequence[str], drawn: Sequence[str], rule: Rule) -> None:
    """The test holds only for the arms that chance gave. A spreadsheet may respell their names."""
    names = Names(rule.arms)

    def agree(text: str, arm: str) -> bool:
        if found := names.matches(text):
            return found == [arm]
        numbers = parse_number(text), parse_number(arm)
        return bool(numbers[0] and numbers[1] and numbers[0].value == numbers[1].value)

    if wrong := [
        at for at, pair in enumerate(zip(written, drawn, strict=True)) if not agree(*pair)
    ]:
        raise refuse(
            f"the arms differ from those that the recorded rule gives, in {len(wrong):,} of the "
            f"rows: allocation_order {wrong[0] + 1} has {show(written[wrong[0]])}, not "
            f"{show(drawn[wrong[0]])}",
            "Restore the arms, strata and covariates as they were allocated. A subject that got "
            "another treatment keeps its allocated arm.",
            str(path),
        )
