"""Runs in every Python that the tests start. Collecting garbage takes a third of a short one's time."""

import atexit
import gc

gc.set_threshold(100_000, 20, 100)
atexit.register(gc.freeze)
