#!/usr/bin/env bash
# Installs the peers, builds the benchmark models, races them and prints a Markdown table.
#
#   scripts/bench/run.sh [zoo|pretrained|extra|ops] [options of race.py or op_families.py]
#
# zoo (the default) is ten models with seeded weights, pretrained is ten from Hugging Face, extra is models that tract
# is not tuned on, and ops is single operators against TensorFlow. Everything goes under TRACT_BENCH_DIR (build/bench).
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
work=${TRACT_BENCH_DIR:-$root/build/bench}
tract=${TRACT:-$root/build/tract}
python=$work/env/bin/python

suite=zoo
case ${1:-} in
  zoo | pretrained | extra | ops) suite=$1 && shift ;;
  -h | --help) sed -n '2,7s/^# \?//p' "$0" && exit ;;
esac
[[ -x $tract ]] || { echo "error: no program at $tract: run scripts/build.sh first" >&2 && exit 2; }

if ! cmp -s "$here/requirements.txt" "$work/env/installed"; then
  echo "Installing the peers into $work/env" >&2
  python3 -m venv "$work/env"
  if ! "$python" -m pip install -q --only-binary :all: -r "$here/requirements.txt" >&2; then
    # One by one, so that a peer with no build for this machine is only left out of the race.
    grep -v '^#' "$here/requirements.txt" | while read -r package; do
      "$python" -m pip install -q --only-binary :all: "$package" >&2 || echo "cannot install $package" >&2
    done
  fi
  "$python" -c 'import tensorflow' && cp "$here/requirements.txt" "$work/env/installed"
fi

if [[ $suite == ops ]]; then
  exec "$python" "$here/op_families.py" --tract "$tract" "$@"
fi
if [[ $suite == pretrained ]]; then
  # Transformers 4.57 cannot load these weights into its TensorFlow models.
  "$python" -m pip install -q --only-binary :all: tf_keras transformers==4.49.0 >&2
  "$python" "$here/make_pretrained.py" "$work/$suite" >&2
else
  "$python" "$here/make_models.py" "$work/$suite" --suite "$suite" >&2
fi
exec "$python" "$here/race.py" "$work/$suite"/* --tract "$tract" --converted "$work/converted" "$@"
