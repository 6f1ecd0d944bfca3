#!/usr/bin/env bash
# Runs libFuzzer targets under ASan and UBSan. Findings land in build-fuzz/findings.
# Usage: fuzz.sh [SECONDS [TARGET...]]     The targets are the files of test/fuzz; by default, all for 15 minutes each.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-900}
targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(basename -s .cpp test/fuzz/*.cpp)

# For each target, the length of its longest input and the endings of its seeds' names.
declare -A inputs=(
  [arrays]='1000 npz'
  [checkpoint]='2000 index'
  [keras]='16000 keras.json|h5|keras'
  [media]='1000 jpg|png|gif|bmp|wav'
  [model]='4000 pb'
  [model_file]='20000 pbtxt|meta|saved_model.pb|keywords.pb'
  [onnx]='4000 onnx'
  [specs]='200 txt|spec'
  [stream_state]='1000 digits_io.npz'
  [tflite]='8000 tflite'
)
folders=(docs/examples test/data test/fuzz/seeds)
[[ ! -d ../shared/cases ]] || folders+=(../shared/cases/{ops,field,files} ../shared/formats)
# More seeds, such as the tests of ONNX's standard.
[[ -z ${TRACT_FUZZ_SEEDS:-} ]] || folders+=("$TRACT_FUZZ_SEEDS")

mapfile -t packages <scripts/packages.txt
scripts/install_packages.sh "${packages[@]}" clang libclang-rt-dev
cmake -S . -B build-fuzz -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None -DTRACT_FUZZERS=ON \
  -DTRACT_SANITIZE=address,undefined --log-level=WARNING
cmake --build build-fuzz --parallel "$(nproc)" --target "${targets[@]/#/fuzz_}"

# Recording where each block was allocated takes much of a run. To see it, run the target on a finding by hand.
export ASAN_OPTIONS=malloc_context_size=0:quarantine_size_mb=16
# Some readers take a path, and a disk would hold each run up.
export TMPDIR=/dev/shm
# libFuzzer's entropic schedule would take most of the time of a target with this many branches.
status=0
for target in "${targets[@]}"; do
  read -r length endings <<<"${inputs[$target]}"
  mkdir -p "build-fuzz/corpus/$target" build-fuzz/findings
  seeds=$(find "${folders[@]}" -regextype egrep -type f -size "-${length}c" -regex ".*($endings)" | paste -sd,)
  printf %s "$seeds" >"build-fuzz/$target.seeds"
  "build-fuzz/test/fuzz_$target" -max_total_time="$seconds" -max_len="$length" -timeout=30 \
    -entropic=0 -seed_inputs="@build-fuzz/$target.seeds" \
    -artifact_prefix="build-fuzz/findings/$target-" "build-fuzz/corpus/$target" || status=1
done
exit "$status"
