"""Running a job on Ray Data: on the user's cluster, or on a private Ray on this machine."""

import logging
import os
import pickle
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from ..export import require
from .job import Batch, Job, Results

_MAX_RETRIES = 3


def run_on_ray(
    job: Job, batches: Iterable[Batch], n_workers: int | None, address: str | None
) -> Results:
    """Each batch's results, in order. Ray runs a batch again if its worker dies."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address is None:
        # Despite its name, this keeps Ray on loopback on every system. It is read at import.
        os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    data = require("ray.data", "ray[data]>=2.61,<2.64")
    import ray

    try:
        _connect(address, n_workers)
        context = data.DataContext.get_current()
        context.execution_options.preserve_order = True
        context.enable_progress_bars = False
        logging.getLogger("ray.data").setLevel(logging.ERROR)

        # Blocks wait in Ray's object store, which spills to disk, so workers need no input files.
        blocks = [ray.put(_pack(batch)) for batch in batches]
        if not blocks:
            return
        uses_gpu = job.gpu_id >= 0
        available = int(ray.cluster_resources().get("GPU" if uses_gpu else "CPU", 0))
        if uses_gpu and address is None and not available:
            raise ValueError("--gpu-id was given, but Ray found no GPU.")
        # Without max_task_retries, a batch that always kills its worker is retried for ever.
        # Ray 2.64 is to remove that option, hence the upper bound on Ray.
        warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")
        results = data.from_arrow_refs(blocks).map_batches(
            _Worker,
            # Ray shows each worker its own GPU as number 0.
            fn_constructor_args=(replace(job, gpu_id=0) if uses_gpu else job,),
            compute=data.ActorPoolStrategy(size=min(n_workers or available or 1, len(blocks))),
            batch_format="pyarrow",
            batch_size=1,
            num_cpus=1,
            num_gpus=int(uses_gpu),
            max_task_retries=_MAX_RETRIES,
        )
        for table in results.iter_batches(batch_size=1, batch_format="pyarrow"):
            result = _unpack(table)
            if isinstance(result, Exception):
                raise result
            yield result
    except ray.exceptions.RayError as error:
        raise OSError(f"Ray could not finish the extraction: {error}") from error
    finally:
        ray.shutdown()


def _connect(address: str | None, n_workers: int | None) -> None:
    import ray

    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if address is not None:
        ray.init(address, **quiet)
        return
    # Even with the dashboard and usage reports off, Ray's API server asks the metadata addresses
    # of three clouds where it runs, and has no setting against that. Ray Data does not need it.
    with (
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
    ):
        ray.init(
            "local", num_cpus=n_workers, resources={"TPU": 0}, include_dashboard=False, **quiet
        )


class _Worker:
    def __init__(self, job: Job) -> None:
        self.job = job

    def __call__(self, table: Any) -> Any:
        try:
            return _pack(self.job(_unpack(table)))
        except (ValueError, OSError, ImportError) as error:
            # A model that does not load. Raised here, it would be buried in Ray's tracebacks.
            return _pack(error)


def _pack(value: Any) -> Any:
    """One row a batch: records have no common schema, and a batch is never cut differently."""
    import pyarrow

    return pyarrow.table({"pickled": [pickle.dumps(value)]})


def _unpack(table: Any) -> Any:
    return pickle.loads(table["pickled"][0].as_py())
