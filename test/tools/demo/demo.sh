#!/usr/bin/env bash
# The script behind `./build.sh demo`.
# usage: demo.sh BUILD_DIR OUTPUT_DIR
set -euo pipefail

unset DEBUGINFOD_URLS # the demo needs no network
here=$(dirname "${BASH_SOURCE[0]}")
armtrace=$(realpath --relative-base . "$1/bin/armtrace")
program=$(realpath --canonicalize-missing --relative-base . "$2/parcels")

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

cat <<'TEXT'

test/tools/demo/parcels.c checks, prices, routes and packs parcels. Which of its branches is costly?
This capture is simulated: qemu runs the AArch64 program, and our own encoder samples that run,
with a small model of a branch predictor. On hardware, `perf record -e arm_spe//` makes it.

TEXT
"$here/capture.sh" "$1" "$program"
"$here/crash.py" "$2"
show "$armtrace" stats "$program.data" --top 5

worst=$("$armtrace" stats "$program.data" --by line --format csv | sed -n 2p)
if [[ $worst =~ parcels\.c\"?,([0-9]+), ]]; then
    printf '\nThe line with the most misses is parcels.c:%s\n' "${BASH_REMATCH[1]}"
    sed -n "${BASH_REMATCH[1]}p" "$here/parcels.c"
fi

cat <<'TEXT'

CoreSight ETM records every branch, so its counts are exact. It records no predictions, so its
misses come from a model. This trace of the same run is simulated too; on hardware,
`perf record -e cs_etm//u` makes it.
TEXT
show "$armtrace" stats "$program.etm.data" --by branch --predictor tage --top 3

cat <<'TEXT'

The fix indexes an array with the result of the comparison, so there is no branch to predict.
Built with -DFIXED, the program gives the same answers. Did it help?

TEXT
fixed=$(dirname "$program")/fixed/parcels
"$here/capture.sh" "$1" "$fixed" -DFIXED
show "$armtrace" diff "$program.data" "$fixed.data" --top 3
