#!/bin/bash
# Compresses the binaries of a release, and writes their notices: package.sh BINARIES PACKAGES
# BINARIES has a folder for each target, as build.yml's artifacts do.
set -euo pipefail

for folder in "$1"/*; do
  cargo xtask release package "${folder##*/}" "$folder"/* "$2"
done
cargo xtask release notices "$2"
