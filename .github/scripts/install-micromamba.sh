#!/bin/bash
# Puts conda-forge's micromamba on the PATH of later steps, with the conda that hosted runners have.
set -euo pipefail
prefix=$RUNNER_TEMP/micromamba
program=$CONDA/bin/conda
folder=$prefix/bin
if [[ $RUNNER_OS == Windows ]]; then
  program=$CONDA/Scripts/conda.exe
  folder=$prefix/Library/bin
fi
"$program" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge micromamba
echo "$folder" >> "$GITHUB_PATH"
