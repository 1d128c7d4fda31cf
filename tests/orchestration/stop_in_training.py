"""Makes a process send itself the signal STOP_WITH in its second epoch, after a checkpoint.

It is a Dask worker's preload or, as a program, the `studyline` command.
"""

import itertools
import os

from studyline.cli.main import main
from studyline.learning import fit
from studyline.studies.elpac.method.inference import GlobalPosterior


def dask_setup(worker=None):
    steps, step = itertools.count(), GlobalPosterior.training_step

    def stopping(*given):
        if next(steps) == 35:
            os.kill(os.getpid(), int(os.environ["STOP_WITH"]))
        return step(*given)

    fit._CHECKPOINT_SECONDS = 0
    GlobalPosterior.training_step = stopping


if __name__ == "__main__":
    dask_setup()
    main()
