"""Small studies with answers in closed form."""

import numpy as np

from infoyield import Study


def rows(**columns):
    return {name: np.asarray(column).tolist() for name, column in columns.items()}


def line(noise=0.5, data=(), **keys):
    """y = a + b x + noise, with standard normal priors."""
    written = {
        "factors": {"x": [-2, -1, 0, 1, 3]},
        "parameters": {"a": "normal(0, 1)", "b": "normal(0, 1)"},
        "predict": {"y": f"normal(a + b*x, {noise})"},
    }
    return Study(data=data or [], **(written | keys))


def design(xs):
    return np.column_stack([np.ones(len(xs)), xs])


def line_covariance(xs, noise, before=None):
    """Of (a, b), after readings at `xs`."""
    precision = np.eye(2) if before is None else np.linalg.inv(before)
    return np.linalg.inv(precision + design(xs).T @ design(xs) / noise**2)


def bits_between(before, after):
    """The information gained when a normal belief's covariance shrinks."""
    logs = [np.linalg.slogdet(np.atleast_2d(matrix))[1] for matrix in (before, after)]
    return (logs[0] - logs[1]) / 2 / np.log(2)


def score(study, goal=None, **columns):
    return study.score(rows(**columns), goal=goal).plans[0]


def assert_close(found, truth, most_error):
    """Within four of its own errors, which are themselves small."""
    assert found.error <= most_error
    assert abs(found.bits - truth) <= 4 * found.error + 1e-6
