#!/usr/bin/env bash
# Times dump and analyse as whole processes. Needs hyperfine.
# Usage: inspect_speed.sh TRACT SMALL_MODEL LARGE_MODEL, for a model of about 1 MB and one such as resnet50.
set -euo pipefail
tract=$1
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# A text GraphDef of residual blocks, with a symbolic batch.
chain() {
  awk -v nodes="$1" 'BEGIN {
    print "node { name: \"b0/sum\" op: \"Placeholder\" attr { key: \"dtype\" value { type: DT_FLOAT } }"
    print "  attr { key: \"shape\" value { shape { dim { size: -1 } dim { size: 8 } } } } }"
    for (i = 1; i <= nodes / 2; i++) {
      printf "node { name: \"b%d/relu\" op: \"Relu\" input: \"b%d/sum\" }\n", i, i - 1
      printf "node { name: \"b%d/sum\" op: \"AddV2\" input: \"b%d/sum\" input: \"b%d/relu\" }\n", i, i - 1, i
    }
  }' >"$scratch/$1.pbtxt"
}

measure() { hyperfine --shell none --warmup 1 --runs "$@"; }

measure 20 "'$tract' '$2' dump"
measure 10 "'$tract' '$3' dump" "cp '$3' '$scratch/copy'"
chain 10000
chain 100000
for command in dump analyse 'dump --json'; do
  measure 3 "'$tract' '$scratch/10000.pbtxt' $command" "'$tract' '$scratch/100000.pbtxt' $command"
done
