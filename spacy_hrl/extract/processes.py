"""Running a job in several processes of this machine.

`nlp.pipe(n_process=...)` would send every Doc back, and waits for ever if a worker dies.
"""

import multiprocessing
import signal
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import torch

from .job import Batch, Job, Results

_job: Job


def run_in_processes(job: Job, batches: Iterable[Batch], n_process: int) -> Results:
    """Each batch's results, in order, reading only two batches a worker ahead."""
    n_threads = max(1, torch.get_num_threads() // n_process)
    # Forking is not safe once torch has started threads or CUDA.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(n_process, context, _start_worker, (job, n_threads))
    running: deque[Future[list[Any]]] = deque()
    try:
        for batch in batches:
            running.append(pool.submit(_work, batch))
            if len(running) > 2 * n_process:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenProcessPool:
        raise OSError(
            "A worker died, perhaps out of memory. Use fewer, or --ray, which restarts them."
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(job: Job, n_threads: int) -> None:
    global _job
    _job = job
    torch.set_num_threads(n_threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _work(batch: Batch) -> list[Any]:
    return _job(batch)
