#!/usr/bin/env python3
"""The command `tract`. It becomes the program in the package, which it finds without the cost of importing it."""

import os
import sys
from importlib.machinery import PathFinder

package = PathFinder.find_spec("tract_cpp")
if package is None or package.origin is None:
    sys.exit("tract: the package tract_cpp is missing from this Python; install tract-cpp again")
os.execv(os.path.join(os.path.dirname(package.origin), "bin", "tract"), ["tract", *sys.argv[1:]])
