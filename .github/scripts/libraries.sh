#!/bin/bash
# Builds a program against each of COMPONENTS, and runs it unless LINK_ONLY is true.
set -euo pipefail
cd "$(mktemp -d)"

for library in $COMPONENTS; do
  case $library in
    cudnn) header=cudnn.h name=cudnn call='cudnnGetVersion()' ;;
    nccl) header=nccl.h name=nccl call='(ncclGetVersion(&number), number)' ;;
    tensorrt) header=NvInfer.h name=nvinfer call='getInferLibVersion()' ;;
    *) echo "There is no program for $library." >&2 && exit 2 ;;
  esac
  printf '#include <%s>\nint main() { [[maybe_unused]] int number; return %s == 0; }\n' \
    "$header" "$call" > main.cpp
  nvcc -std=c++17 main.cpp "-l$name" -o main
  if [[ $LINK_ONLY != true ]]; then
    ./main
  elif ./main 2> /dev/null; then
    echo "::error::A program ran, though $library should be only stubs."
    exit 1
  fi
  echo "ok: $library"
done

# On Windows it needs the driver's DLL, which has no stub.
if [[ $COMPONENTS == *tensorrt* && $LINK_ONLY != true && $RUNNER_OS == Linux ]]; then
  trtexec --help > /dev/null
fi
