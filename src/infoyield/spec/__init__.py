"""The study file: TOML or Python keywords, checked once and made into a frozen `Model`.

`document` gives plain keys; `schema` and `validation` check their shape; `factors`, `definitions`,
`parameters`, `nuisances`, `equations`, `hypotheses` and `quantities` check their meaning;
`assembly` puts the parts together.
"""

from infoyield.spec.assembly import StudyFile, build_study, read_study
from infoyield.spec.claims import read_claim
from infoyield.spec.quantities import read_goal

__all__ = ["StudyFile", "build_study", "read_claim", "read_goal", "read_study"]
