"""The study file: TOML or Python keywords, checked once and made into a frozen `Model`.

`document` gives plain keys; `schema` and `validation` check their shape; `factors`, `definitions`,
`parameters` and `hypotheses` check their meaning; `assembly` puts the parts together.
"""

from infoyield.files.study_file.assembly import StudyFile, build_study, read_goal, read_study

__all__ = ["StudyFile", "build_study", "read_goal", "read_study"]
