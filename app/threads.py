"""Limits the numerical libraries to one thread each: more would only slow a single query down."""

import os


def use_one_thread() -> None:
    """Sets the variables that BLAS and OpenMP read when they load, so call it before that."""
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[name] = "1"
