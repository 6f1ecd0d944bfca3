#!/usr/bin/env bash
# Cross-compiles the kernel tests for 64-bit Arm and runs them under QEMU. Arguments go to the tests.
# For x86-64 Debian 12, with the usual packages and: apt-get install g++-aarch64-linux-gnu qemu-user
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
  local level=-O2
  [[ $1 == test/* ]] && level=-O0
  ccache aarch64-linux-gnu-g++ -std=c++20 $level -DNDEBUG -fno-schedule-insns -Wno-psabi -I. -idirafter /usr/include \
    -c "$1" -o "build/neon/objects/${1//\//_}.o"
}
export -f compile
rm -f "$out"/objects/*.o
# shellcheck disable=SC2016  # the inner shell expands $1
find core/kernels core/base/cgroup.cpp test/core/kernels test/main.cpp test/force_workers.cpp -name '*.cpp' -print0 |
  xargs -0 -n 1 -P "${JOBS:-$(nproc)}" bash -c 'compile "$1"' _
aarch64-linux-gnu-g++ "$out"/objects/*.o "$libraries/libpthreadpool.so.0" -pthread -o "$out/test_kernels"
qemu-aarch64 -L /usr/aarch64-linux-gnu -E "LD_LIBRARY_PATH=$libraries" "$out/test_kernels" "$@"
