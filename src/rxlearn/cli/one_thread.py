"""Imported before NumPy by the commands that classify, for its effect on the environment.

Their matrices are small and the pipeline has threads of its own, so BLAS threads only spin:
on two cores they double the time.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
