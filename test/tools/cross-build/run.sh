#!/usr/bin/env bash
# Builds for AArch64, runs the tests under qemu, and compares reports with those of a native build.
# Use it through `./build.sh test-arm64`.
# usage: run.sh NATIVE_BUILD_DIR BUILD_DIR SYSROOT [CTEST_ARGUMENT...]
set -euo pipefail

here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
"$here/compile.sh" "$1" "$2" "$3"
cd "$2"
shift 3
CK_TIMEOUT_MULTIPLIER=20 python3 "$here/../harness/summary.py" --output-on-failure \
    --no-tests=error --parallel "$(nproc)" --label-exclude full \
    --exclude-regex '^(demo|simulate)$' "$@"
