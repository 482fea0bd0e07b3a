import os

# Compiled, an index past an array would silently overwrite the next field. Set before Numba is imported.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
# On a busy machine, torch's threads wait for each other far longer than they work.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# `expert+search-v0` orders equal moves by their last bits, so its goldens need one kind of matrix product.
os.environ.setdefault("OPENBLAS_CORETYPE", "Haswell")

from hypothesis import settings

settings.register_profile("cardzoo", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("cardzoo")
