"""Running PyTorch in a worker process."""

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_IMPORTING_PROCESS = os.getpid()


@contextmanager
def worker_threads() -> Iterator[None]:
    """One thread in a worker process: more would fight, and would hang after a fork."""
    if os.getpid() == _IMPORTING_PROCESS and multiprocessing.parent_process() is None:
        yield
        return
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(n_threads)
