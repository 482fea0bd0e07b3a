"""The same as `cardzoo evaluate`."""

import sys

from cardzoo.cli import main

if __name__ == "__main__":
    main(["evaluate", *sys.argv[1:]], prog_name="cardzoo")
