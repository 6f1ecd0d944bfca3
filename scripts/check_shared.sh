#!/usr/bin/env bash
# Holds a build against the shared cases, which have TensorFlow's answers, and against what each release promised.
# Usage: check_shared.sh BUILD_FOLDER/tract SHARED_FOLDER
set -euo pipefail
tract=$(realpath "$1")
shared=$(realpath "$2")
cd "$(dirname "$0")/.."

scripts/install_packages.sh python3-numpy
run_tool() { /usr/bin/python3 -B "$shared/tools/$1" "$tract" "${@:2}"; }

for mode in run plain facts export; do
  run_tool check_cases.py "$shared/cases" --mode "$mode"
  run_tool check_cases.py "$shared/faults/wrong" --mode "$mode"
  run_tool check_cases.py "$shared/faults/missing" --mode "$mode"
done
for mode in run plain facts; do
  run_tool check_cases.py "$shared/formats/onnx" --mode "$mode"
  run_tool check_cases.py "$shared/formats/tflite" --mode "$mode"
done
for mode in run plain facts export; do run_tool check_cases.py "$shared/formats/keras" --mode "$mode"; done
run_tool check_cases.py "$shared/cases" --mode pulse
run_tool check_files.py "$shared/cases/files"
"$shared/tools/check_commands.sh" "$tract"

prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
cmake --install "$(dirname "$tract")" --prefix "$prefix" >/dev/null
run_tool check_release.py --library "$prefix"
