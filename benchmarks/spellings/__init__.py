"""Ordinary programs from many fields, each spelt in several ways. No natural spelling should be a slow one."""

import os

# The peers' libraries read these as they load.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
