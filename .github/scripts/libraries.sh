#!/bin/bash
# Builds a program against each of COMPONENTS, and runs it. With LINK_ONLY it must reach a stub.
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
  else
    ./main 2> errors.txt || true
    grep 'is a stub' errors.txt
  fi
  echo "ok: $library"
done

if [[ $COMPONENTS == *tensorrt* && $LINK_ONLY != true ]]; then
  trtexec --help > /dev/null
fi
