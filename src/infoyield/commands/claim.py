"""The answer to `test`: does a sharp claim survive the results?"""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

import numpy as np

from infoyield.checking.claims import AIM, Tested, check_continuous, examine
from infoyield.commands.state import State
from infoyield.errors import refuse, suggest
from infoyield.inference import fit_belief
from infoyield.model.claim import Claim, Reference
from infoyield.model.priors.perturbations import can_stretch, stretched
from infoyield.model.priors.prior import Prior
from infoyield.results import ClaimTest


def judge(state: State, claim: Claim, reference: Reference) -> ClaimTest:
    """Test the claim within the most probable of the hypotheses that it can be about."""
    if reference not in get_args(Reference):
        remedy = suggest(str(reference), get_args(Reference))
        raise refuse(f"{reference!r} is not a reference density", remedy, "reference")
    belief = state.belief
    names = [hypothesis.name for hypothesis in belief.model.hypotheses]
    index = max(
        map(names.index, claim.hypotheses),
        key=lambda i: (belief.probabilities[i], belief.log_evidences[i]),
    )
    hypothesis = belief.model.hypotheses[index]
    grids = [p.name for p in hypothesis.prior.parameters if not p.law and can_stretch(p)]
    hypothesis = replace(hypothesis, prior=stretched(hypothesis.prior, grids, 1), after=None)
    check_continuous(hypothesis)
    stratum = belief.strata[belief.members[index][0]]
    if grids:  # a claim that is sharp falls between the points of a grid
        (stratum,) = fit_belief(replace(belief.model, hypotheses=(hypothesis,)), belief.runs).strata
    if stratum.log_evidence == -np.inf:
        raise refuse(
            f"the results refute {hypothesis.name}, so no claim can be tested within it",
            "'infoyield status' shows the results that it forbids.",
            "claim",
        )
    tested = examine(stratum, claim, reference, belief.model.seed)
    found = tested.significance
    return ClaimTest(
        title=belief.model.title,
        claim=claim.text,
        hypothesis=hypothesis.name,
        e_value=found.e_value,
        standardised=found.standardised,
        error=found.error,
        standardised_error=found.standardised_error,
        reference=reference,
        t=found.t,
        h=found.h,
        closest=dict(_closest(hypothesis.prior, tested)),
        unbounded=tested.unbounded,
        rows=belief.runs.total,
        notes=(
            *(f"The grid of {name} is taken as the whole range that it spans." for name in grids),
            *_notes(state, claim, index, tested),
            *state.all_notes,
        ),
    )


def _closest(prior: Prior, tested: Tested) -> Iterator[tuple[str, float]]:
    for parameter in prior.parameters:
        name, values = parameter.name, tested.closest[parameter.name]
        if parameter.shares:
            yield from ((f"{name}[{i}]", float(share[0])) for i, share in enumerate(values))
        elif not parameter.is_fixed:
            yield name, float(values[0])


def _notes(state: State, claim: Claim, index: int, tested: Tested) -> Iterator[str]:
    belief = state.belief
    name = belief.model.hypotheses[index].name
    if len(claim.hypotheses) > 1:
        yield (
            f"{name} is the most probable of the hypotheses that have the claim's names. "
            "Choose another with --hypothesis."
        )
    if state.fit.verdict == "misfit":
        yield (
            "The fit check finds a misfit, and the e-value takes the hypothesis on trust. "
            "See 'infoyield status' before relying on it."
        )
    elif belief.probabilities[index] < 0.05:
        yield f"{name} itself has a probability under 5%, and the e-value takes it on trust."
    if tested.spikes:
        spike = (
            "Measured against this reference, the posterior density rises without limit at an "
            f"edge of {', '.join(tested.spikes)}."
        )
        if tested.unbounded:
            yield f"{spike} The prior reference does not have this fault."
        else:
            yield f"{spike} That last billionth of the prior is left out."
    if tested.significance.standardised_error > 0.05:
        yield (
            "The e-value is so near 1 that the standardised value is rough, and may be much lower. "
            "'infoyield status' gives the range of each parameter."
        )
    if tested.significance.error > 3 * AIM:
        yield "The numerical error is larger than usual, because more draws would take too long."
