import os
import runpy
import signal
from pathlib import Path

# Compiled, an index past an array would silently overwrite the next field. Set before Numba is imported.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
# On a busy machine, torch's threads wait for each other far longer than they work.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell's background jobs ignore Ctrl-C, and so would the processes that tests start.
signal.signal(signal.SIGINT, signal.default_int_handler)

STARTUP = Path(__file__).parent / "startup"
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), os.environ.get("PYTHONPATH")]))
runpy.run_path(STARTUP / "sitecustomize.py")

from hypothesis import settings  # noqa: E402

settings.register_profile("cardzoo", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("cardzoo")
