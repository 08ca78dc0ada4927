"""The truths that campaigns are run against, and how a final belief measures up to one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from infoyield.arrays import Array, invert
from infoyield.commands.advice import choices, likeliest
from infoyield.errors import Mistakes, refuse, suggest
from infoyield.inference import Belief
from infoyield.inference.summaries import parameters, quantity
from infoyield.model.design_space.factors import Factor
from infoyield.model.model import Goal, Hypothesis
from infoyield.model.priors.prior import Draws, Parameter, pick
from infoyield.model.runs import Runs, Setting, describe
from infoyield.planning.quantities import evaluate
from infoyield.results import Summary
from infoyield.streams import stream


@dataclass(frozen=True)
class Truth:
    """A hypothesis, by its position, and one draw of its parameters."""

    hypothesis: int
    draws: Draws

    def outcomes(self, belief: Belief, runs: Runs, rng: np.random.Generator) -> dict[str, Array]:
        """Results of single runs; NaN where the truth is undefined. Shared nuisances are drawn
        given all earlier results, which is the same as holding them fixed from the start."""
        model = belief.model
        predictive = model.hypotheses[self.hypothesis].predictive.given(model.merged(belief.runs))
        scores = rng.standard_normal((predictive.noise(runs), 1))
        return {n: v[:, 0] for n, v in predictive.simulate(self.draws, runs, scores).items()}

    def is_missed(self, belief: Belief, goal: Goal) -> bool | None:
        """Whether a settled belief chose wrongly; None if the goal is no choice."""
        hypothesis = belief.model.hypotheses[self.hypothesis]
        missed = [
            not np.isclose(
                likeliest(formula, belief)[0],
                evaluate(formula, hypothesis, self.draws, (1,))[0],
                1e-12,
                1e-14,
            )
            for formula in choices(goal, belief.model)
        ]
        if goal in ("hypotheses", "everything") and len(belief.model.hypotheses) > 1:
            missed.append(belief.probabilities.argmax() != self.hypothesis)
        return any(missed) if missed else None

    def covered(self, belief: Belief, goal: Goal) -> list[bool]:
        """Whether each 95% interval holds its true value: those of the goal's quantities, or else
        of the true hypothesis's parameters."""
        hypothesis = belief.model.hypotheses[self.hypothesis]
        found: Mapping[str, object]
        true: dict[str, Array]
        if isinstance(goal, str):
            found, true = parameters(belief, self.hypothesis), {}
            for unknown in hypothesis.prior.parameters:
                name, values = unknown.name, self.draws[unknown.name]
                if unknown.shares:
                    true |= {f"{name}[{place}]": share for place, share in enumerate(values)}
                elif not unknown.is_fixed:
                    true[name] = values
        else:
            has = [formula for formula in goal if not hypothesis.lacks(formula)]
            true = {f.text: hypothesis.evaluate(f, self.draws) for f in has}
            found = {f.text: quantity(belief, f) for f in has}
        return [
            isinstance(own := found.get(name), Summary) and own.low <= value.item() <= own.high
            for name, value in true.items()
            if value.dtype.kind != "U"
        ]


def draw_truths(
    belief: Belief, count: int, name: str | None, given: Mapping[str, Setting]
) -> tuple[list[Truth], dict[str, Setting]]:
    """From the belief, within the hypothesis `name` and with the `given` values put in place of
    those drawn. Also those values as they were read."""
    model = belief.model
    allowed = _allowed(belief, name, given)
    values = {index: _read(model.hypotheses[index], given) for index in allowed}
    weights = (belief.shares if name else belief.weights) * np.isin(belief.owners, allowed)
    if not weights.any():
        raise refuse(
            f"the results so far refute {name or 'every hypothesis that has these parameters'}",
            "Name a hypothesis that is still possible.",
            "truth",
        )
    truths = []
    for campaign in range(count):
        rng = stream(model.seed, "truth", campaign)
        member = int(invert(weights / weights.sum(), rng.random(1))[0])
        sample, index = belief.strata[member].sample, int(belief.owners[member])
        draws = pick(sample.draws, invert(sample.weights, rng.random(1)))
        truths.append(Truth(index, draws | {n: np.array([v]) for n, v in values[index].items()}))
    if given:
        _check_defined(belief, truths[0], values[truths[0].hypothesis])
    return truths, values[allowed[0]]


def _allowed(belief: Belief, name: str | None, given: Mapping[str, Setting]) -> list[int]:
    """The hypotheses that may be true: they have the name and all the parameters given."""
    owned = {h.name: [p.name for p in h.prior.parameters] for h in belief.model.hypotheses}
    if name is not None and name not in owned:
        raise refuse(f"{name!r} is not a hypothesis", suggest(name, owned), "truth")
    named = list(owned) if name is None else [name]
    known, mistakes = dict.fromkeys(word for own in named for word in owned[own]), Mistakes()
    for word in given:
        if word not in known:
            problem = f"{word!r} is not a parameter of {name or 'any hypothesis'}"
            mistakes.add(problem, suggest(str(word), known), "true")
    mistakes.raise_any()
    allowed = [i for i, own in enumerate(owned) if own in named and set(given) <= set(owned[own])]
    if not allowed:
        problem = f"no one hypothesis has all of {', '.join(given)}"
        raise refuse(problem, "Give the values of one hypothesis.", "true")
    return allowed


def _read(hypothesis: Hypothesis, given: Mapping[str, Setting]) -> dict[str, Setting]:
    mistakes, values = Mistakes(), {}
    for parameter in hypothesis.prior.parameters:
        if parameter.name in given:
            with mistakes.at("true"):
                values[parameter.name] = _value(parameter, given[parameter.name])
    mistakes.raise_any()
    return values


def _value(parameter: Parameter, value: Setting) -> Setting:
    name, levels = parameter.name, parameter.levels
    if parameter.shares:
        raise refuse(f"{name} is a list of shares, which cannot be given", "Leave it to be drawn.")
    return Factor(name, (0.0,) if levels is None else tuple(levels.tolist())).setting(value)


def _check_defined(belief: Belief, truth: Truth, values: Mapping[str, Setting]) -> None:
    model, rng = belief.model, stream(belief.model.seed, "defined")
    runs = model.design.at(model.design.spread(32, rng))
    if (blank := np.isnan(list(truth.outcomes(belief, runs, rng).values())).any(axis=0)).any():
        raise refuse(
            f"with {describe(values)}, {model.hypotheses[truth.hypothesis].name} predicts nothing "
            f"at {runs.describe(int(blank.argmax()))}",
            "Give values for which its formulas are defined.",
            "true",
        )
