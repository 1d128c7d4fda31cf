"""What torch runs on: the device, and the number of threads, which belongs to the whole process."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from studyline.errors import InputError
from studyline.settings import Compute


def refuse_absent_device(compute: Compute) -> None:
    if compute.device == "cuda" and not torch.cuda.is_available():
        raise InputError("compute.device: torch finds no CUDA device here. Set it to cpu.")


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """The caller's own number is given back afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
