#!/usr/bin/env bash
# Holds random graphs, optimised on each instruction set of this CPU and exported, to their error bounds.
# Usage: scripts/random_graphs.sh [COUNT] [SEED]. To repeat a failure, give 1 and its seed.
set -euo pipefail
cd "$(dirname "$0")/.."

count=${1:-20000}
seed=${2:-0}
if [[ ! $count =~ ^[1-9][0-9]{0,8}$ || ! $seed =~ ^[0-9]{1,18}$ ]]; then
  echo "usage: $0 [COUNT] [SEED], both whole numbers" >&2
  exit 2
fi

cmake --build build --target test_passes
TRACT_RANDOM_GRAPHS=$count TRACT_RANDOM_GRAPHS_SEED=$seed build/test/test_passes 'random graphs keep*'
