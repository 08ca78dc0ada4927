"""The hypotheses: each with the parameters that it reaches, all predicting the same outcomes."""

import math
from collections.abc import Mapping

from infoyield.errors import InputError, Mistake, Mistakes, refuse, suggest
from infoyield.files.study_file.definitions import Entry, Meaning, Resolver, needed_by
from infoyield.files.study_file.schema import MOST_OUTCOMES, HypothesisKeys, OutcomeKeys, StudyKeys
from infoyield.files.study_file.validation import MOST_MISTAKES, MOVE_UP
from infoyield.files.study_file.wording import check_label, key, some
from infoyield.model.formulas import Law, common_kind
from infoyield.model.model import Hypothesis
from infoyield.model.outcomes import Kind, Outcome
from infoyield.model.predictive import FormulaPredictive
from infoyield.model.prior import MOST_GRID_POINTS, Prior

LONE_NAME = "model"


class Hypotheses:
    """Resolves every hypothesis on being made; `build` may follow if there were no mistakes."""

    def __init__(self, keys: StudyKeys, resolver: Resolver, mistakes: Mistakes) -> None:
        self._keys, self._resolver, self._mistakes = keys, resolver, mistakes
        self._written = keys.hypotheses or {LONE_NAME: HypothesisKeys()}
        self.shared, self._shared_predictions = resolver.entries(keys, (), mistakes)
        self._own: dict[str, dict[str, Entry]] = {}
        self._predictions: dict[str, list[Meaning]] = {}
        self._reached: dict[str, tuple[Meaning, ...]] = {}
        self._faults: dict[tuple[str, str], tuple[Mistake, list[str]]] = {}
        for name, written in self._written.items():
            if len(mistakes) + len(self._faults) < MOST_MISTAKES:
                self._resolve(name, written)
        for mistake, names in self._faults.values():
            is_clear = len(names) == len(self._written) or mistake.place.startswith("hypotheses.")
            where = "" if is_clear else f" (as used by {some(names)})"
            mistakes.add(mistake.problem, mistake.remedy, mistake.place + where)
        self._check_spare()

    def _resolve(self, name: str, written: HypothesisKeys) -> None:
        with self._mistakes.at(key("hypotheses", name)):
            check_label(name)
        own, predictions = self._resolver.entries(written, ("hypotheses", name), self._mistakes)
        self._own[name] = own
        try:
            wanted = {**self._shared_predictions, **predictions}.values()
            self._predictions[name] = self._resolver.resolve(wanted, {**self.shared, **own})
            self._reached[name] = needed_by(self._predictions[name])
            found = [mistake for meaning in self._reached[name] for mistake in meaning.mistakes]
        except InputError as error:
            found = list(error.mistakes)
        for mistake in found:
            self._faults.setdefault((mistake.place, mistake.problem), (mistake, []))[1].append(name)

    def _check_spare(self) -> None:
        """Shared entries that nothing uses are harmless, but they too must make sense."""
        if len(self._reached) < len(self._written):
            return
        used = {meaning.entry for reached in self._reached.values() for meaning in reached}
        spare = [e for e in (self.shared | self._shared_predictions).values() if e not in used]
        elsewhere = {n: Entry("let", n, "", None) for own in self._own.values() for n in own}
        with self._mistakes.at():
            for meaning in self._resolver.resolve(spare, elsewhere | self.shared):
                entry = meaning.entry
                if entry.name in ("title", "data", "goal", "seed") and entry.table != "predict":
                    problem = f"{entry.name!r} stands under [{entry.table}], where nothing uses it"
                    self._mistakes.add(problem, MOVE_UP, entry.place)
                for mistake in meaning.mistakes:
                    self._mistakes.add(mistake.problem, mistake.remedy, mistake.place)

    def build(self) -> tuple[tuple[Hypothesis, ...], dict[str, Outcome]]:
        laws = {
            name: {meaning.entry.name: meaning.law for meaning in predictions if meaning.law}
            for name, predictions in self._predictions.items()
        }
        outcomes = _outcomes(laws, self._keys.outcomes, self._mistakes)
        greatest = max(written.weight for written in self._written.values())
        total = math.fsum(written.weight / greatest for written in self._written.values())
        hypotheses = []
        for name, written in self._written.items():
            prior = self._prior(name)
            predictive = FormulaPredictive(laws[name], prior.lets, prior.functions, outcomes)
            weight = written.weight / greatest / total
            hypotheses.append(Hypothesis(name, weight, prior, predictive))
        return tuple(hypotheses), outcomes

    def _prior(self, name: str) -> Prior:
        reached = {m.entry.name: m for m in self._reached[name] if m.entry.table != "predict"}
        for own, entry in self._own[name].items():
            if own not in reached and own not in self.shared:
                # It is most likely a misspelt override, or a term left out of a prediction.
                overridable = [other for other in reached if other not in self._own[name]]
                hint = suggest(own, overridable)
                self._mistakes.add(
                    f"the predictions of this hypothesis never use {own!r}",
                    f"{hint + ' ' if hint.endswith('?') else ''}Use it in one, or remove it.",
                    entry.place,
                )
        in_written_order = (reached[n] for n in self.shared | self._own[name] if n in reached)
        prior = self._resolver.prior(needed_by(in_written_order))
        if (size := math.prod(prior.listed.values())) > MOST_GRID_POINTS:
            count = f"{size:,}" if size < 10**15 else f"about 1e{math.log10(size):.0f}"
            self._mistakes.add(
                f"the values of {some(prior.listed)} make a grid of {count} points, "
                f"and the limit is {MOST_GRID_POINTS:,}",
                "Use fewer steps, or a continuous prior such as uniform(low, high).",
                key("hypotheses", name) if self._keys.hypotheses else "parameters",
            )
        return prior


def _outcomes(
    laws: Mapping[str, Mapping[str, Law]], options: Mapping[str, OutcomeKeys], mistakes: Mistakes
) -> dict[str, Outcome]:
    by_outcome: dict[str, dict[str, Law]] = {}
    for hypothesis, own in laws.items():
        for name, law in own.items():
            by_outcome.setdefault(name, {})[hypothesis] = law
    if not by_outcome:
        mistakes.add(
            "the study predicts nothing",
            'Say how each outcome varies, as in [predict] with y = "normal(a*x, 1)".',
            "predict",
        )
    outcomes = {}
    for name, given in list(by_outcome.items())[:MOST_OUTCOMES]:
        with mistakes.at(key("predict", name)):
            if len(given) < len(laws):
                raise refuse(
                    f"{name!r} is predicted by {some(given)}, "
                    f"but not by {some(other for other in laws if other not in given)}",
                    "Every hypothesis must predict the same outcomes, spelt alike.",
                )
            labels = dict.fromkeys(label for law in given.values() for label in law.labels)
            cost = options[name].cost if name in options else 0.0
            outcomes[name] = Outcome(name, _kind(given), tuple(labels), cost)
    if len(by_outcome) > MOST_OUTCOMES:
        mistakes.add(
            f"there are {len(by_outcome):,} outcomes, and the limit is {MOST_OUTCOMES}",
            "Use fewer.",
            "predict",
        )
    for name in options:
        if name not in by_outcome:
            problem = f"no hypothesis predicts {name!r}"
            mistakes.add(problem, suggest(name, by_outcome), key("outcomes", name))
    return outcomes


def _kind(laws: Mapping[str, Law]) -> Kind:
    examples = {law.kind: name for name, law in laws.items()}
    try:
        return common_kind(list(examples))
    except InputError as error:
        found = error.mistakes[0]
        raise refuse(f"{found.problem} (in {some(examples.values())})", found.remedy) from None
