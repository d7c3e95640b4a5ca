#!/usr/bin/env bash
# usage: sysroot.sh FOLDER PACKAGE...
# Unpacks Debian's arm64 packages, and all that they need, into FOLDER/root. apt works from the
# host's sources but keeps its state in FOLDER, so the host's packages stay as they are.
set -euo pipefail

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
