#!/usr/bin/env bash
# Runs libFuzzer targets under ASan and UBSan. Findings land in build-fuzz/findings.
# Usage: fuzz.sh [SECONDS [TARGET...]]     The targets are the files of test/fuzz; by default, all for 15 minutes each.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-900}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(basename -s .cpp test/fuzz/*.cpp)

mapfile -t packages <scripts/packages.txt
scripts/install_packages.sh "${packages[@]}" clang libclang-rt-dev
cmake -S . -B build-fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None -DTRACT_FUZZERS=ON \
  -DTRACT_SANITIZE=address,undefined --log-level=WARNING
cmake --build build-fuzz --parallel "$(nproc)" --target "${targets[@]/#/fuzz_}"

seeds=(docs/examples test/data)
[[ ! -d ../shared/cases ]] || seeds+=(../shared/cases/{ops,field,files})
for target in "${targets[@]}"; do
  mkdir -p "build-fuzz/corpus/$target" build-fuzz/findings
  "build-fuzz/test/fuzz_$target" -max_total_time="$seconds" -max_len=20000 -timeout=30 \
    -artifact_prefix="build-fuzz/findings/$target-" "build-fuzz/corpus/$target" "${seeds[@]}"
done
