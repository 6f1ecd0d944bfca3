#!/usr/bin/env bash
# Runs the tests under ASan and UBSan, and those that use threads under TSan.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t packages <scripts/packages.txt
scripts/install_packages.sh "${packages[@]}" clang libclang-rt-dev

configure() {
  cmake -S . -B "$1" -G Ninja -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None -DTRACT_TESTS=ON \
    -DTRACT_SANITIZE="$2" --log-level=WARNING
}

configure build-asan address,undefined
cmake --build build-asan --parallel "$(nproc)"
ctest --test-dir build-asan --parallel "$(nproc)" --output-on-failure

configure build-tsan thread
cmake --build build-tsan --parallel "$(nproc)" --target test_kernels test_runtime
ctest --test-dir build-tsan --parallel "$(nproc)" --tests-regex '^(kernels|runtime)$' --output-on-failure
