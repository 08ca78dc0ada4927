"""Where a misfit lies, in sentences: what the winning bettors saw."""

from itertools import product

import numpy as np

from infoyield.arrays import Array
from infoyield.checking.bettors import ALARM, Bet, bins
from infoyield.checking.residuals import Residuals
from infoyield.model.model import Model
from infoyield.model.runs import Runs
from infoyield.results import Finding

MOST_FINDINGS = 4
MOST_PLACES = 3


def findings(bets: list[Bet], found: Residuals, model: Model) -> tuple[Finding, ...]:
    """The bets that won the most, in words. Any wager gains from a wrong level or a wrong noise, so
    a finer one counts only for what it adds to those."""
    plain = {
        outcome: max([0, *(b.log_wealth for b in bets if b.outcome == outcome and _is_plain(b))])
        for outcome in {bet.outcome for bet in bets}
    }
    best = max(bets, key=lambda bet: bet.log_wealth)
    chosen = [
        bet
        for bet in bets
        if bet.log_wealth >= max(ALARM, best.log_wealth / 2)
        and bet.log_wealth >= plain[bet.outcome] + (0 if _is_plain(bet) else ALARM)
    ]
    chosen = sorted(chosen or [best], key=lambda bet: -bet.log_wealth)
    chosen = [bet for rank, bet in enumerate(chosen) if not _repeats(bet, chosen[:rank])][
        :MOST_FINDINGS
    ]
    return tuple(
        Finding(
            bet.outcome, bet.kind, bet.column, bet.log_wealth / np.log(2), _text(bet, found, model)
        )
        for bet in chosen
    )


def _is_plain(bet: Bet) -> bool:
    """Whether it bet only on the overall level or the overall noise."""
    return bet.kind in ("shift", "spread") and bet.column is None


def _repeats(bet: Bet, stronger: list[Bet]) -> bool:
    """A stronger bettor has said the same, or said it of a particular column."""
    means = ("curve", "group")
    rivals = [other for other in stronger if other.outcome == bet.outcome]
    if _is_plain(bet):
        return any(_is_plain(other) or other.kind in means for other in rivals)
    return bet.kind in means and bet.column is None and any(o.kind in means for o in rivals)


def _text(bet: Bet, found: Residuals, model: Model) -> str:
    if bet.kind == "prior":
        return "Some parameter lies far out in a tail of its prior."
    name, runs, scores = bet.outcome, found.runs[bet.rows], found.scores[bet.outcome][bet.rows]
    if name not in model.outcomes:
        return f"The values that {name} must have had are improbable under its prior."
    if bet.places is None and model.outcomes[name].kind in ("label", "binary"):
        return _shares(bet, found, model.outcomes[name].labels or ("no", "yes"))
    means, squares = scores.mean(axis=1), (scores**2).mean(axis=1)
    if _is_plain(bet):
        mean, square = np.average([means, squares], axis=1, weights=runs.counts)
        scatter = np.sqrt(max(square - mean**2, 0))
        return (
            f"{name} lies {_side(mean)} its predictions on average, "
            f"and scatters {scatter:.2g} times as much as predicted."
        )
    if bet.kind == "outliers":
        return f"A few readings of {name} lie much further out than the rest allow."
    if bet.places is None:
        return (
            f"The scatter of {name} has another shape than predicted, such as a skew or two peaks."
        )
    if bet.kind == "drift":
        early, *_, late = _by_place(means, runs, bins(bet.places, 3))[0]
        return (
            f"{name} changes with the order of the runs: the early ones lie {_side(early)} their "
            f"predictions, and the late ones {_side(late)}."
        )
    if bet.kind == "spread":
        variances, _, codes = _by_place(squares, runs, bins(bet.places, 3))
        ratios = np.sqrt(variances)
        low, high = (
            _where(bet, runs, codes == code) for code in (ratios.argmin(), ratios.argmax())
        )
        return (
            f"The noise of {name} changes with {bet.column}: it is {ratios.min():.2g} times the "
            f"predicted {low}, and {ratios.max():.2g} times {high}."
        )
    codes = bet.places if bet.column is None else _telling_bins(means, runs, bet.places)
    offsets, counts, codes = _by_place(means, runs, codes)
    sizes = np.abs(offsets) * np.sqrt(counts)
    worst = [code for code in np.argsort(-sizes)[:MOST_PLACES] if sizes[code] >= sizes.max() / 2]
    places = "; ".join(f"{_side(offsets[c])} {_where(bet, runs, codes == c)}" for c in worst)
    if bet.column is None:
        return f"{name} misses its predictions in some experiments: {places}."
    return f"{name} changes with {bet.column} in a way that is not predicted: {places}."


def _by_place(values: Array, runs: Runs, places: Array) -> tuple[Array, Array, Array]:
    """The mean value and the number of runs in each distinct place, and each row's place."""
    codes = np.unique(places, return_inverse=True)[1]
    counts = np.bincount(codes, runs.counts)
    return np.bincount(codes, values * runs.counts) / counts, counts, codes


def _telling_bins(means: Array, runs: Runs, column: Array) -> Array:
    """Five bins, unless finer ones show far more than their number would by chance."""

    def shown(codes: Array) -> float:
        offsets, counts, _ = _by_place(means, runs, codes)
        return float((offsets**2 * counts).max() - 2.5 * np.log(len(counts)))

    wide, *finer = (
        bins(column, 5 * 4**power) for power in range(len(column).bit_length() // 2 + 1)
    )
    best = max(finer, key=shown, default=wide)
    return best if shown(best) > 2 * max(shown(wide), ALARM) else wide


def _shares(bet: Bet, found: Residuals, labels: tuple[str, ...]) -> str:
    """The label that is furthest from its expected count."""
    runs = found.runs[bet.rows]
    seen = np.bincount(runs.outcomes[bet.outcome].astype(int), runs.counts, minlength=len(labels))
    expected = np.zeros(len(labels))
    for drawn, label in product(found.drawn, range(len(labels))):
        chances = np.exp(drawn.laws[bet.outcome].log_density(np.asarray(float(label))))
        chances = np.broadcast_to(chances, (len(found.runs), len(drawn.sample)))
        expected[label] += runs.counts @ chances[bet.rows].sum(axis=1)
    expected *= runs.total / expected.sum()
    worst = int(((seen - expected) / np.sqrt(expected + 1e-9)).argmax())
    return (
        f"{bet.outcome} was {labels[worst]} in {seen[worst]:,.0f} of {runs.total:,} runs, "
        f"where about {expected[worst]:,.{0 if expected[worst] > 10 else 1}f} were expected."
    )


def _side(score: float) -> str:
    return f"{abs(score):.1f} sd {'above' if score > 0 else 'below'}"


def _where(bet: Bet, runs: Runs, inside: Array) -> str:
    """The runs that are `inside` one of the bet's groups, in words."""
    if bet.column is None or bet.places is None:
        return f"at {runs.describe(int(inside.argmax()))}"
    values = np.unique(bet.places[inside])
    if values.dtype.kind == "U":
        return f"for {bet.column} {values[0] or 'left blank'}"
    if len(values) == 1:
        return f"at {bet.column} = {values[0]:.6g}"
    return f"for {bet.column} from {values[0]:.4g} to {values[-1]:.4g}"
