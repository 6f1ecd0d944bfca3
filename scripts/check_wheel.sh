#!/usr/bin/env bash
# Installs the Python package from a wheel, from the checkout and from a git URL, each into a fresh virtual environment
# outside the checkout, and runs models there.
#
#   scripts/check_wheel.sh [MODEL...] [-- OPTION_OF_PIP...]
#
# Each install compiles the library, unless ccache has it. The git URL gives the last commit.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

models=("$root/test/data/tally")
while (($#)) && [[ $1 != -- ]]; do
  models+=("$(realpath "$1")")
  shift
done
pip_options=("${@:2}")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# check NAME SOURCE
check() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --no-cache-dir "${pip_options[@]}" "$2"
  for model in "${models[@]}"; do
    "$1/bin/tract" "$model" run -R --quiet
    "$1/bin/python" - "$model" <<'PYTHON'
import sys
import numpy as np
import tract_cpp

model = tract_cpp.load(sys.argv[1])
model.run({x.name: np.zeros([dim if isinstance(dim, int) else 1 for dim in x.shape], x.dtype) for x in model.inputs})
tract_cpp.assert_agree(model)

# Any Linux has these. All other libraries that are new since NumPy's must be the environment's own.
system = ("ld-", "libc.", "libm.", "libdl.", "libpthread.", "libresolv.", "libgcc_s.", "libstdc++.", "libz.")
of_python = ("libbz2.", "liblzma.", "libcrypto.", "libpython", "libexpat.", "libffi.", "librt.")
loaded = {line.split()[-1] for line in open("/proc/self/maps") if "/lib" in line and ".so" in line}
foreign = {path for path in loaded if not path.startswith(sys.prefix) and "lib-dynload" not in path}
foreign = {path for path in foreign if not path.rpartition("/")[2].startswith(system + of_python)}
assert not foreign, f"the package does not carry {sorted(foreign)}"
PYTHON
  done
  echo "From $1: ${#models[@]} models run."
}

python3 -m venv builder
builder/bin/pip wheel --quiet --no-deps "${pip_options[@]}" "$root"
du -h tract_cpp-*.whl
check wheel tract_cpp-*.whl
wheel/bin/pip install --quiet --requirement "$root/test/app/python/requirements.txt"
wheel/bin/python -m pytest -q -p no:cacheprovider "$root/test/app/python"
check checkout "$root"
# pip clones into TMPDIR. With relative paths, ccache knows the files there for those of the checkout.
TMPDIR=$scratch CCACHE_BASEDIR=$scratch check git "git+file://$root"
