"""`python -m bench`."""

import gc
import sys

from .cli.main import main

if __name__ == "__main__":
    # Libraries make many objects and little garbage, so collecting slows their import and the exit.
    gc.set_threshold(50_000)
    status = main()
    gc.freeze()
    sys.exit(status)
