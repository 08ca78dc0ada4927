"""Share campaigns among cores or a Dask cluster. Where one runs changes none of its numbers."""

import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import cloudpickle
from joblib import Parallel, cpu_count, delayed, parallel_config
from threadpoolctl import threadpool_limits

from infoyield.commands.campaigns import CampaignSetup, Ending, Truth, run_campaign
from infoyield.errors import refuse
from infoyield.progress import listening, steps

PATIENCE = 10
"""Seconds to wait for a scheduler, and then for its first worker."""


def run_all(
    setup: CampaignSetup, truths: Sequence[Truth], jobs: int | None, scheduler: str | None
) -> list[dict[str, Ending]]:
    """Each campaign unpacks a copy of `setup`, so none sees what another has worked out."""
    try:
        packed = cloudpickle.dumps(setup)
    except (pickle.PicklingError, TypeError) as error:
        raise refuse(
            f"your functions cannot be sent to workers: {error}",
            "Open files, locks and connections inside the function that uses them.",
            "functions",
        ) from error
    with _cores(jobs, len(truths)) if scheduler is None else _cluster(scheduler):
        tasks = (delayed(_task)(packed, campaign, truth) for campaign, truth in enumerate(truths))
        endings = Parallel(return_as="generator", batch_size=1)(tasks)
        announced = steps("Simulating campaigns", truths)
        return [ending for _, ending in zip(announced, endings, strict=True)]


def _task(packed: bytes, campaign: int, truth: Truth) -> dict[str, Ending]:
    with threadpool_limits(1), listening(None):
        return run_campaign(pickle.loads(packed), campaign, truth)


def _keep_off_stdout() -> None:
    """What a user's functions print must not end up in the answer."""
    sys.stdout = sys.stderr


@contextmanager
def _cores(jobs: int | None, tasks: int) -> Iterator[None]:
    workers = min(jobs or tasks, tasks, cpu_count())
    with parallel_config(
        "loky", n_jobs=workers, inner_max_num_threads=1, initializer=_keep_off_stdout
    ):
        yield


@contextmanager
def _cluster(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError:
        remedy = "Install it with: pip install 'infoyield[cluster]'"
        raise refuse("a cluster needs Dask, which is not installed", remedy, "scheduler") from None
    try:
        client = Client(address, timeout=PATIENCE)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise refuse(
            f"no Dask scheduler answers at {address!r}",
            "Give the address that 'dask scheduler' prints, as in tcp://HOST:8786.",
            "scheduler",
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=PATIENCE)
        except TimeoutError:
            remedy = "Start some with 'dask worker', where infoyield is installed."
            raise refuse(
                f"the cluster at {address!r} has no workers", remedy, "scheduler"
            ) from None
        with parallel_config("dask", n_jobs=-1, client=client):
            yield
