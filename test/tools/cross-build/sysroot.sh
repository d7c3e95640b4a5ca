#!/usr/bin/env bash
# usage: sysroot.sh [--suite SUITE] FOLDER PACKAGE...
# Unpacks Debian's arm64 packages, and all that they need, into FOLDER/root. apt works from the
# host's sources but keeps its state in FOLDER, so the host's packages stay as they are.
# With --suite, the packages are that release's, from the mirror of Debian that the host uses.
set -euo pipefail

suite=
if [[ $1 == --suite ]]; then
    suite=$2
    shift 2
fi
mkdir -p "$1"
folder=$(realpath "$1")
shift
if [[ $(cat "$folder/packages" 2>/dev/null) == "$*" ]]; then
    exit 0
fi

rm -rf "$folder"/{apt,root,packages}
mkdir -p "$folder"/apt/{lists,cache/archives}/partial "$folder/root"
touch "$folder/apt/status"
# The host's settings are kept, such as its proxy, but not its hooks, which act on the host.
cat >"$folder/apt/config" <<TEXT
#clear APT::Architectures;
#clear APT::Update;
#clear DPkg;
APT::Architecture "arm64";
APT::Architectures { "arm64"; };
APT::Sandbox::User "$(id -un)";
Dir::State "$folder/apt";
Dir::State::status "$folder/apt/status";
Dir::Cache "$folder/apt/cache";
TEXT
if [[ $suite ]]; then
    # shellcheck disable=SC2016 # apt fills in the field.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    if [[ -z $mirror ]]; then
        echo "sysroot.sh: apt knows no mirror of Debian; run apt-get update, and try again" >&2
        exit 2
    fi
    keys=/usr/share/keyrings/debian-archive-keyring.gpg
    echo "deb [signed-by=$keys] $mirror $suite main" >"$folder/apt/sources.list"
    cat >>"$folder/apt/config" <<TEXT
Dir::Etc::SourceList "$folder/apt/sources.list";
Dir::Etc::SourceParts "/dev/null";
TEXT
fi
apt=(apt-get -qq --config-file "$folder/apt/config")
"${apt[@]}" update || echo "sysroot.sh: apt-get update failed; trying the lists that came" >&2
"${apt[@]}" install --yes --download-only --no-install-recommends "$@"
for package in "$folder"/apt/cache/archives/*.deb; do
    dpkg-deb --extract "$package" "$folder/root"
done

# An absolute link would lead to the host's files.
find "$folder/root" -type l -lname '/*' -print0 | while IFS= read -rd '' link; do
    ln -sfnr "$folder/root$(readlink "$link")" "$link"
done
rm -r "$folder/apt"
echo "$*" >"$folder/packages"
