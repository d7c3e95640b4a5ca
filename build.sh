#!/usr/bin/env bash
# Builds armtrace and runs its demo, tests, benchmark or linters. docs/building.md has the details.
set -euo pipefail

# Debian packages. Each command installs the lists that it needs.
readonly build_packages=(gcc libc6-dev cmake ninja-build pkg-config python3)
readonly library_packages=(libopencsd-dev libelf-dev libdw-dev libyaml-dev libinih-dev libzstd-dev
    libarchive-dev libdeflate-dev libiberty-dev libjansson-dev libdebuginfod-dev check)
readonly llvm_library=libllvm19 llvm_headers=llvm-19-dev
if [[ $(uname -m) == aarch64 ]]; then
    readonly arm_packages=(g++ qemu-user)
    readonly full_arm_packages=(gcc-11)
else
    readonly arm_packages=(gcc-aarch64-linux-gnu g++-aarch64-linux-gnu libc6-dev-arm64-cross
        qemu-user)
    readonly full_arm_packages=(gcc-11-aarch64-linux-gnu)
fi
readonly test_packages=(debuginfod binutils dwz xz-utils libopencsd-bin cmark-gfm xxd bsdextrautils)
readonly full_packages=(clang lld valgrind bolt-19 llvm-19 clang-19 lld-19 chromium
    chromium-driver lcov golang-go autofdo python3-scipy)
readonly guest_packages=(qemu-system-arm cpio debian-archive-keyring)
readonly deb_packages=(dpkg-dev file)
readonly deb_test_packages=(g++ man-db zsh)
readonly fuzz_packages=(clang libclang-rt-dev)
readonly lint_packages=(clang-format clang-tidy shellcheck flake8 mypy node-typescript eslint)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
readonly root
build=${ARMTRACE_BUILD_DIR:-$root/build}
jobs=$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
readonly jobs

usage() {
    cat <<'TEXT'
usage: ./build.sh COMMAND [ARGUMENT...]

  demo        find an unpredictable branch in a simulated capture
  test        run the tests; arguments go to ctest
  test-full   run the slower checks against other tools; arguments go to ctest
  test-arm64  run the tests on an AArch64 build under qemu; arguments go to ctest
  test-guest  check against Debian's arm64 kernel and perf, under qemu; arguments name releases
  package     make a .deb and a source archive in the build folder
  fuzz        run the fuzzers for SECONDS (default: 600); further arguments name targets
  coverage    run the tests, and fail if they miss over a tenth of the libraries' lines
  bench       time armtrace beside perf; see ./build.sh bench --help
  lint        check the format and run the linters, on all files or those named

Each command installs the Debian packages that it lacks.
ARMTRACE_BUILD_DIR names the build folder, and ARMTRACE_CMAKE_FLAGS adds options for cmake.
TEXT
}

say() {
    printf 'build.sh: %s\n' "$*" >&2
}

is_installed() {
    [[ $(dpkg-query --show --showformat '${db:Status-Abbrev}' "$1" 2>/dev/null) == *'i '* ]]
}

install_packages() {
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        say "this system has no apt-get. If a step fails, install its equivalents of: $*"
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    if ((EUID == 0)); then
        say "installing ${missing[*]}"
    elif command -v sudo >/dev/null; then
        say "installing through sudo: ${missing[*]}"
        as_root=(sudo)
    else
        say "packages are missing, and there is no sudo. As root, run:"
        say "  apt-get install ${missing[*]}"
        exit 2
    fi
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
        apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0)
    "${apt[@]}" update >&2 || say "apt-get update failed; trying the lists that are there"
    "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs what every build needs and the packages named, then configures the build folder.
prepare() {
    install_packages "${build_packages[@]}" "${library_packages[@]}" "$llvm_headers" "$@"
    local flags
    read -ra flags <<<"${ARMTRACE_CMAKE_FLAGS:-}"
    if [[ ! -e $build/CMakeCache.txt ]] && command -v ninja >/dev/null; then
        flags+=(-G Ninja)
    fi
    cmake -S "$root" -B "$build" --log-level=WARNING -DARMTRACE_TESTS=ON "${flags[@]}" >/dev/null
}

# Debian 12 has no DuckDB. Without one, the test of the fleet query skips.
provide_duckdb() {
    PATH+=:$build/duckdb/bin
    ! command -v duckdb >/dev/null && command -v micromamba >/dev/null || return 0
    say "installing duckdb-cli from conda-forge, in $build/duckdb"
    micromamba create --quiet --yes --prefix "$build/duckdb" --channel conda-forge duckdb-cli >&2 ||
        say "that failed, so the fleet query goes untested"
}

compile() {
    cmake --build "$build" --parallel "$jobs" "$@" >&2
}

unpack_sysroot() {
    "$root/test/tools/cross-build/sysroot.sh" "$build/sysroot" libc6-dev "$llvm_library" \
        "${library_packages[@]}"
}

run_tests() {
    (cd "$build" && python3 "$root/test/tools/harness/summary.py" --output-on-failure \
        --no-tests=error --parallel "$jobs" "$@")
}

command=${1:-}
shift || true
case $command in
demo)
    prepare "${arm_packages[@]}"
    compile --target armtrace armtrace-simulate
    "$root/test/tools/demo/demo.sh" "$build" "$build/demo"
    ;;
test)
    prepare "${arm_packages[@]}" "${test_packages[@]}"
    compile
    run_tests --label-exclude full "$@"
    ;;
test-full)
    prepare "${arm_packages[@]}" "${test_packages[@]}" "${full_packages[@]}" "${deb_packages[@]}" \
        "${full_arm_packages[@]}" "${deb_test_packages[@]}"
    provide_duckdb
    compile
    run_tests --label-regex full "$@"
    ;;
test-arm64)
    if [[ $(uname -m) == aarch64 ]]; then
        say "this machine is AArch64, so ./build.sh test does that"
        exit 2
    fi
    prepare "${arm_packages[@]}" "${test_packages[@]}"
    compile --target armtrace
    unpack_sysroot
    "$root/test/tools/cross-build/run.sh" "$build" "$build/arm64" "$build/sysroot/root" "$@"
    ;;
test-guest)
    prepare "${arm_packages[@]}" "${guest_packages[@]}"
    unpack_sysroot
    "$root/test/tools/cross-build/compile.sh" "$build" "$build/arm64" "$build/sysroot/root" armtrace
    "$root/test/guest/run.sh" "$build" "$@"
    ;;
package)
    prepare "${deb_packages[@]}"
    compile --target armtrace pages
    (cd "$build" && cpack && cpack --config CPackSourceConfig.cmake)
    ;;
fuzz)
    # A folder of its own, because it needs other compiler flags.
    build=$build-fuzz
    export CC=clang CFLAGS="-fsanitize=fuzzer-no-link ${CFLAGS:--O1 -g1}"
    ARMTRACE_CMAKE_FLAGS+=' -DCMAKE_BUILD_TYPE=None -DARMTRACE_SANITIZE=address,undefined'
    prepare "${arm_packages[@]}" "${fuzz_packages[@]}"
    compile --target fuzzers armtrace armtrace-compile armtrace-simulate
    ARMTRACE=$build/bin/armtrace ARMTRACE_COMPILE=$build/test/bin/armtrace-compile \
        PYTHONPATH=$root/test/cli python3 -B "$root/test/fuzz/run.py" "$build" "${@:-600}"
    ;;
coverage)
    build=$build-coverage
    export CC=gcc CFLAGS='-O1 --coverage -fprofile-update=atomic'
    ARMTRACE_CMAKE_FLAGS+=' -DCMAKE_BUILD_TYPE=None'
    prepare "${arm_packages[@]}" "${test_packages[@]}" gcovr
    compile
    find "$build" -name '*.gcda' -delete
    run_tests --label-exclude full
    gcovr --root "$root" --filter "$root/lib[a-z]+/" --fail-under-line 90 "$build"
    ;;
bench)
    prepare
    compile --target armtrace armtrace-simulate bare-opencsd
    python3 "$root/test/bench/bench.py" --build "$build" "$@"
    ;;
lint)
    prepare "${arm_packages[@]}" "${test_packages[@]}" "${lint_packages[@]}"
    "$root/.ci/lint" "$build" "$@"
    ;;
help | -h | --help)
    usage
    ;;
*)
    [[ -z $command ]] || say "unknown command '$command'"
    usage >&2
    exit 2
    ;;
esac
