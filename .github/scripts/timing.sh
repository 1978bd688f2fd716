#!/bin/bash
# The steps of timing.yml: timing.sh start | install | stop FOLDER | table FOLDER
# TOOL, SET and IMAGE say what is being timed.
set -euo pipefail

milliseconds() { date +%s%3N; }

install_with_uv() {
  local extras=nvcc,cudart,crt,nvvm,cccl
  if [[ $SET == libraries ]]; then extras+=,cublas,curand; fi
  uv pip install --quiet --no-cache --target "$RUNNER_TEMP/cuda" "cuda-toolkit[$extras]==13.0.2"
}

install_with_micromamba() {
  local platform=linux-64
  if [[ $RUNNER_OS == Windows ]]; then platform=win-64; fi
  local packages=(cuda-version=13.0 cuda-nvcc-tools "cuda-nvcc-dev_$platform" cuda-cudart-dev cuda-cccl)
  if [[ $SET == libraries ]]; then packages+=(libcublas-dev libcurand-dev); fi
  micromamba create -qy -c conda-forge -r "$RUNNER_TEMP/root" -p "$RUNNER_TEMP/cuda" "${packages[@]}"
}

# A time counts only if it led to an nvcc that runs.
stop() {
  local elapsed=$(($(milliseconds) - $(cat "$RUNNER_TEMP/start")))
  local nvcc=nvcc
  if [[ -d $RUNNER_TEMP/cuda ]]; then
    nvcc=$(find "$RUNNER_TEMP/cuda" \( -name nvcc -o -name nvcc.exe \) -type f -print -quit)
  fi
  "$nvcc" --version | grep 'release 13.0'
  mkdir -p "$1"
  echo "$TOOL $IMAGE $SET $elapsed" > "$1/$TOOL-$IMAGE-$SET"
}

table() {
  echo "Seconds to install CUDA 13.0, one run each. A dash is a run that failed, or was not made."
  echo "A tool whose runs all failed has no row."
  echo
  sort "$1"/* | awk '
    !($1 in seen) { seen[$1]; tools[++tool_count] = $1 }
    { column = $2 ", " $3; seconds[$1, column] = sprintf("%.1f", $4 / 1000) }
    !(column in seen) { seen[column]; columns[++column_count] = column }
    END {
      printf "| Tool |"
      for (c = 1; c <= column_count; c++) printf " %s |", columns[c]
      printf "\n|---|"
      for (c = 1; c <= column_count; c++) printf "--:|"
      for (t = 1; t <= tool_count; t++) {
        printf "\n| %s |", tools[t]
        for (c = 1; c <= column_count; c++) {
          printf " %s |", (tools[t], columns[c]) in seconds ? seconds[tools[t], columns[c]] : "-"
        }
      }
      print ""
    }'
}

case $1 in
  start) milliseconds > "$RUNNER_TEMP/start" ;;
  install) "install_with_$TOOL" ;;
  stop) stop "$2" ;;
  table) table "$2" ;;
  *) echo "There is no step called $1." >&2 && exit 2 ;;
esac
