#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests, the Python package's too. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

python=$(scripts/python_env.sh)
scripts/build.sh -DTRACT_TESTS=ON -DTRACT_PYTHON=ON -DPython_EXECUTABLE="$python" "$@"
cmake --build build --parallel "$(nproc)"
ctest --test-dir build --parallel "$(nproc)" --output-on-failure
