#!/bin/bash
# Compresses the binaries of a release, and writes their notices: package.sh BINARIES PACKAGES
# BINARIES has a folder for each of build.yml's artifacts.
set -euo pipefail

mkdir -p "$2"
for folder in "$1"/*; do
  if [[ ${folder##*/} == wheel-* ]]; then
    cp "$folder"/*.whl "$2"
  else
    cargo xtask release package "${folder##*/}" "$folder"/* "$2"
  fi
done
cargo xtask release notices "$2"
