"""The same as `cardzoo train`."""

import sys

from cardzoo.cli import main

if __name__ == "__main__":
    main(["train", *sys.argv[1:]], prog_name="cardzoo")
