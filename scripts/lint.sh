#!/usr/bin/env bash
# Runs every linter.
#
#   scripts/lint.sh          clang-tidy checks what changed since the commit in .ci/linted, and what includes that
#   scripts/lint.sh --all    it checks every file; on a clean checkout, the commit is then recorded in .ci/linted
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t packages <scripts/packages.txt
scripts/install_packages.sh "${packages[@]}" clang-format clang-tidy shellcheck python3-venv
if [[ ! -x build/linters/bin/mypy ]]; then
  python3 -m venv build/linters
  build/linters/bin/pip install --quiet 'ruff>=0.6' 'mypy>=1.11'
fi

python=$(scripts/python_env.sh)

files() { git ls-files -z -- "$@"; }

# refuse_includes FOLDER PATTERN WHY
refuse_includes() {
  # The list of formats stands above them all.
  if git grep -nE "#include [\"<]($2)" -- "$1" ':!tf/formats.cpp'; then
    echo "$1 $3" >&2
    return 1
  fi
}

check_includes() {
  local later=(core/base core/kernels core/tensor core/media core/facts core/graph core/ops core/cpu/ops core/passes
    core/runtime core/control core/cpu/lowering core/pulse core/model core/data core/inspect core/check core/api tf onnx
    app test)
  while ((${#later[@]} > 1)); do
    local layer=${later[0]}
    later=("${later[@]:1}")
    refuse_includes "$layer" "($(IFS='|' && echo "${later[*]}"))/" "includes a later layer"
  done
  refuse_includes app "core/|tf/|onnx/|proto/|tract/custom_op" "may include only the library's public headers, and no format's"
}

# The sources that differ from a commit, and those that include a header that does, however indirectly.
sources_changed_since() {
  local changed reached=""
  changed=$(git diff --name-only --diff-filter=d "$1" -- '*.cpp' '*.h')
  while [[ $changed != "$reached" ]]; do
    reached=$changed
    changed=$({
      echo "$reached"
      sed -E 's#^(core|tf)/api/(tract/)#\2#' <<<"$reached" | git grep -lF -f - -- '*.cpp' '*.h' || true
    } | sort -u)
  done
  grep '\.cpp$' <<<"$changed" || true
}

# What is compiled for some sources: the unit that unites each with its folder, or else the source itself.
units_of() {
  local united source
  united=$(grep -r --include='unity_*.cxx' '^#include' build/tidy)
  for source in $1; do
    grep -F "\"$PWD/$source\"" <<<"$united" | cut -d: -f1 || echo "$source"
  done | sort -u
}

check_includes
files '*.cpp' '*.h' | xargs -0 clang-format --dry-run --Werror
files '*.sh' .ci/run | xargs -0 shellcheck
build/linters/bin/ruff check --quiet
build/linters/bin/ruff format --quiet --diff
# Only the package is checked against NumPy's stubs. They refuse `np.int32([1, 2])`, which fills the scripts' tables.
files '*.py' ':!test' ':!app/python' | xargs -0 build/linters/bin/mypy --no-error-summary
files 'app/python/*.py' | xargs -0 build/linters/bin/mypy --no-error-summary --python-executable "$python"

linted=$(<.ci/linted)
if [[ ${1:-} != --all ]] && git diff --quiet "$linted" -- '*.clang-tidy' 2>/dev/null; then
  sources=$(sources_changed_since "$linted")
else
  sources=$(git ls-files '*.cpp')
fi
echo "clang-tidy checks $(wc -w <<<"$sources") files."

# clang-tidy cannot read GCC's precompiled headers, so it gets a configuration of its own.
cmake -S . -B build/tidy -G Ninja -DTRACT_TESTS=ON -DTRACT_PYTHON=ON -DPython_EXECUTABLE="$python" \
  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON --log-level=WARNING
cmake --build build/tidy --target tract_proto
sed -i 's/ -mstringop-strategy=libcall//' build/tidy/compile_commands.json # only GCC knows it
units_of "$sources" |
  xargs -r -n 1 -P "$(nproc)" clang-tidy -p build/tidy --quiet 2> >(grep -v 'warnings\? generated' >&2)
if [[ ${1:-} == --all && -z $(git status --porcelain --untracked-files=no) ]]; then git rev-parse HEAD >.ci/linted; fi
echo "The linters found nothing."
