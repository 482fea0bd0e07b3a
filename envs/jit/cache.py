"""Where compiled code is kept between runs."""

import os
import shutil
from pathlib import Path

import platformdirs


def cache_root() -> Path:
    if numba_folder := os.environ.get("NUMBA_CACHE_DIR"):
        return Path(numba_folder) / "cardzoo"
    try:
        return platformdirs.user_cache_path("cardzoo") / "compiled"
    except RuntimeError as error:  # in a container, a user may have no home at all
        raise OSError(f"there is no cache folder: {error}") from None


def clear_cache() -> Path:
    """Deletes all compiled code, and returns the folder that held it."""
    root = cache_root()
    if root.exists():
        shutil.rmtree(root)
    return root
