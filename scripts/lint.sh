#!/usr/bin/env bash
# Runs every linter.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t packages <scripts/packages.txt
scripts/install_packages.sh "${packages[@]}" clang-format clang-tidy shellcheck python3-venv
if [[ ! -x build/linters/bin/mypy ]]; then
  python3 -m venv build/linters
  build/linters/bin/pip install --quiet 'ruff>=0.6' 'mypy>=1.11'
fi

files() { git ls-files -z -- "$@"; }

# Each layer may include only itself and those before it.
check_includes() {
  local later=(core/base core/kernels core/tensor core/media core/facts core/graph core/ops core/passes core/runtime core/control
    core/pulse core/check tf app test)
  while ((${#later[@]} > 1)); do
    local layer=${later[0]}
    later=("${later[@]:1}")
    if git grep -nE "#include \"($(IFS='|' && echo "${later[*]}"))/" -- "$layer"; then
      echo "$layer includes a later layer" >&2
      return 1
    fi
  done
}

check_includes
files '*.cpp' '*.h' | xargs -0 clang-format --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck
build/linters/bin/ruff check --quiet
build/linters/bin/ruff format --quiet --diff
files '*.py' ':!test' | xargs -0 build/linters/bin/mypy --no-error-summary

# clang-tidy cannot read GCC's precompiled headers, and checks single files, so it gets a configuration of its own.
cmake -S . -B build/tidy -G Ninja -DTRACT_TESTS=ON -DTRACT_UNITY=OFF \
  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON --log-level=WARNING
cmake --build build/tidy --target tract_proto
sed -i 's/ -mstringop-strategy=libcall//' build/tidy/compile_commands.json # only GCC knows it
files '*.cpp' | xargs -0 -n 4 -P "$(nproc)" clang-tidy -p build/tidy --quiet 2> >(grep -v 'warnings\? generated' >&2)
echo "The linters found nothing."
