"""`python -m tract_cpp` is the command `tract`."""

import os
import sys

from tract_cpp._page import PROGRAM

if __name__ == "__main__":
    os.execv(PROGRAM, ["tract", *sys.argv[1:]])
