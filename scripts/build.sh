#!/usr/bin/env bash
# Installs what is missing, and builds the program at build/tract. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t packages <scripts/packages.txt
scripts/install_packages.sh "${packages[@]}"

generator=()
[[ -f build/CMakeCache.txt ]] || generator=(-G Ninja)
cmake -S . -B build "${generator[@]}" --log-level=WARNING "$@"
cmake --build build --parallel "$(nproc)" --target tract
