#!/usr/bin/env bash
# Holds a build against the shared cases, which have TensorFlow's answers. Usage: check_shared.sh TRACT SHARED_FOLDER
set -euo pipefail
tract=$1
shared=$2

"$(dirname "$0")/install_packages.sh" python3-numpy
for mode in run plain facts export pulse; do
  /usr/bin/python3 "$shared/tools/check_cases.py" "$tract" "$shared/cases" --mode "$mode"
done
/usr/bin/python3 "$shared/tools/check_files.py" "$tract" "$shared/cases/files"
