"""The kernels of NPBench (https://github.com/spcl/npbench), each written from its mathematics as one program."""

import os

# The peers' libraries read these as they load.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
