#!/usr/bin/env bash
# Makes the virtual environment in which the Python package is built and tested, and prints the path of its Python.
set -euo pipefail
cd "$(dirname "$0")/.."

environment=$PWD/build/python-env
requirements=test/app/python/requirements.txt
if ! cmp -s $requirements "$environment/requirements.txt" || [[ ! -x $environment/bin/python ]]; then
  scripts/install_packages.sh python3-dev python3-venv
  # Where there is one, the system's Python, since those packages are its own.
  "$(PATH=/usr/bin:$PATH command -v python3)" -m venv --clear "$environment" >&2
  "$environment/bin/python" -m pip install --quiet --requirement $requirements >&2
  cp $requirements "$environment"
fi
echo "$environment/bin/python"
