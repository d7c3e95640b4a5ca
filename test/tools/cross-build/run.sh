#!/usr/bin/env bash
# Builds for AArch64, runs the tests under qemu, and compares reports with those of a native build.
# Use it through `./build.sh test-arm64`.
# usage: run.sh NATIVE_BUILD_DIR BUILD_DIR SYSROOT [CTEST_ARGUMENT...]
set -euo pipefail

here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
native=$(realpath "$1") build=$(realpath --canonicalize-missing "$2") sysroot=$(realpath "$3")
shift 3

read -ra flags <<<"${ARMTRACE_CMAKE_FLAGS:-}"
cmake -S "$here/../../.." -B "$build" -G Ninja --log-level=WARNING \
    -DCMAKE_TOOLCHAIN_FILE="$here/aarch64.cmake" -DARMTRACE_SYSROOT="$sysroot" \
    -DARMTRACE_NATIVE="$native/bin/armtrace" -DARMTRACE_TESTS=ON -DARMTRACE_WERROR=ON "${flags[@]}"
cmake --build "$build" --parallel "$(nproc)"
cd "$build"
CK_TIMEOUT_MULTIPLIER=20 python3 "$here/../harness/summary.py" --output-on-failure \
    --no-tests=error --parallel "$(nproc)" --label-exclude full \
    --exclude-regex '^(demo|simulate)$' "$@"
