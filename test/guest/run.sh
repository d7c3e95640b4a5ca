#!/usr/bin/env bash
# Runs the guest's tests on each of Debian's releases. Use it through `./build.sh test-guest`.
# usage: run.sh BUILD_DIR [SUITE...]
set -euo pipefail

here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
build=$(realpath "$1")
shift
if (($# == 0)); then
    set -- "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" unstable
fi

export ARMTRACE=$build/arm64/bin/armtrace ARMTRACE_SYSROOT=$build/sysroot/root
export ARMTRACE_COMPILE=$build/arm64/test/bin/armtrace-compile PYTHONPATH=$here/../cli
status=0
for suite in "$@"; do
    echo "== Debian $suite"
    "$here/../tools/cross-build/sysroot.sh" --suite "$suite" "$build/guest/$suite/packages" \
        linux-image-cloud-arm64 linux-perf busybox-static
    ARMTRACE_GUEST_PACKAGES=$build/guest/$suite/packages/root \
        python3 -B "$here/guest_test.py" --verbose || status=1
done
exit $status
