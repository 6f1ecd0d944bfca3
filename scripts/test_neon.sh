#!/usr/bin/env bash
# Cross-compiles the kernel tests for 64-bit Arm and runs them under QEMU. Arguments go to the tests.
# For x86-64 Debian 12, after scripts/build.sh and: apt-get install g++-aarch64-linux-gnu qemu-user
set -euo pipefail
cd "$(dirname "$0")/.."
out=$PWD/build/neon
mkdir -p "$out/lists/partial" "$out/objects"

# The one library that is more than headers. It is fetched with package lists of its own, to leave the system alone.
if [[ ! -d $out/root ]]; then
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State::Lists=$out/lists"
    -o "Dir::Cache=$out" -o Dir::State::status=/dev/null)
  "${apt[@]}" update
  (cd "$out" && "${apt[@]}" download libpthreadpool0 && dpkg-deb -x libpthreadpool0_*.deb root)
fi
libraries=$out/root/usr/lib/aarch64-linux-gnu

compile() {
  local level=-O0
  [[ $1 == core/kernels/* ]] && level=-O2
  local flags=()
  [[ $1 == core/kernels/* ]] || flags=(-DFMT_HEADER_ONLY -ffunction-sections)
  # The options that the native build gives this file alone.
  mapfile -t -O ${#flags[@]} flags < <(grep -F -- "-c $PWD/$1" build/compile_commands.json |
    grep -oE -- '-ffp-contract=off|-fopenmp-simd|-fno-schedule-insns2')
  ccache aarch64-linux-gnu-g++ -std=c++20 $level "${flags[@]}" -DNDEBUG -fno-schedule-insns -Wno-psabi -I. -idirafter /usr/include \
    -c "$1" -o "build/neon/objects/${1//\//_}.o"
}
export -f compile
rm -f "$out"/objects/*.o
# The element loops are tested against plain evaluation, which needs tensors. The linker drops the rest of these files.
reference=(core/ops/math/plain_functions.cpp core/tensor/{tensor,convert,shape,type}.cpp
  core/base/{cgroup,checked,error,limits,op_seed,option_scope,text}.cpp)
# shellcheck disable=SC2016  # the inner shell expands $1
find core/kernels "${reference[@]}" test/core/kernels test/main.cpp test/force_workers.cpp -name '*.cpp' -print0 |
  xargs -0 -n 1 -P "${JOBS:-$(nproc)}" bash -c 'compile "$1"' _
aarch64-linux-gnu-g++ "$out"/objects/*.o "$libraries/libpthreadpool.so.0" -pthread -Wl,--gc-sections \
  -o "$out/test_kernels"
# QEMU 7.2 fails an assertion of its own when the child of a fork starts threads, so one test cannot pass here.
(($#)) || set -- '~the child of a fork can use*'
qemu-aarch64 -L /usr/aarch64-linux-gnu -E "LD_LIBRARY_PATH=$libraries" "$out/test_kernels" "$@"
