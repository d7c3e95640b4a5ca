#!/usr/bin/env bash
# Builds parcels.c as PROGRAM, runs it under qemu, and simulates the SPE capture
# PROGRAM.data and the ETM capture PROGRAM.etm.data.
# usage: capture.sh BUILD_DIR PROGRAM [COMPILER_OPTION...]
set -euo pipefail

simulate=$(realpath "$1")/test/bin/armtrace-simulate
program=$(realpath --canonicalize-missing "$2")
shift 2
mkdir -p "$(dirname "$program")"
trap 'rm -f "$program.log"' EXIT

compiler=aarch64-linux-gnu-gcc
[[ $(uname -m) != aarch64 ]] || compiler=gcc
"$compiler" -O2 -g -static-pie -Wl,--build-id "$@" -o "$program" \
    "$(realpath "$(dirname "${BASH_SOURCE[0]}")")/parcels.c"

# qemu 8.1 renamed the option.
step=-singlestep
[[ $(qemu-aarch64 -h) != *-one-insn-per-tb* ]] || step=-one-insn-per-tb
# The C library walks the environment at start-up, so an empty one keeps the run short.
env -i "$(command -v qemu-aarch64)" "$step" -d exec,nochain -D "$program.log" "$program"

"$simulate" spe "$program" "$program.log" "$program.data" --passes 200 --bias 0xaaaac0de0000
"$simulate" etm "$program" "$program.log" "$program.etm.data" --cpus 1 --bias 0xaaaac0de0000
