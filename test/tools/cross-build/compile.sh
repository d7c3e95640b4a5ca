#!/usr/bin/env bash
# Builds the targets, or else everything, for AArch64.
# usage: compile.sh NATIVE_BUILD_DIR BUILD_DIR SYSROOT [TARGET...]
set -euo pipefail

here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
native=$(realpath "$1") build=$(realpath --canonicalize-missing "$2") sysroot=$(realpath "$3")
shift 3

read -ra flags <<<"${ARMTRACE_CMAKE_FLAGS:-}"
cmake -S "$here/../../.." -B "$build" -G Ninja --log-level=WARNING \
    -DCMAKE_TOOLCHAIN_FILE="$here/aarch64.cmake" -DARMTRACE_SYSROOT="$sysroot" \
    -DARMTRACE_NATIVE="$native/bin/armtrace" -DARMTRACE_TESTS=ON -DARMTRACE_WERROR=ON "${flags[@]}"
cmake --build "$build" --parallel "$(nproc)" --target "${@:-all}"
