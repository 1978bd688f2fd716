#!/bin/bash
# `compile.sh TOOLKIT PROGRAM` sets up sources, flags, variables and tools as the numbers in its
# variables say, compiles, and prints all that came of it. Each variable changes the result.
# LAUNCHER may name another compiler cache.
set -euo pipefail
bin=$(realpath "$1")/bin
rm -rf work
mkdir -p work/{first/crt,second,path0,path1,tools}
cd work

cat >k.cu <<END
#include <value.h>
#include <searched.h>
#if __has_include(<optional.h>)
int has_the_option = 1;
#endif
#ifndef __CUDA_ARCH__
#include <host.h>
int on_the_host() { return HOST + $HOST_CODE; }
#endif
__global__ void kernel(float *out) {
#if __CUDA_ARCH__ >= 900
    out[1] = $SECOND_GPU + 0.5f;
#endif
    out[0] = out[2] / (VALUE + 10 * SEARCHED + 100 * DEFINED + 1000 * APPENDED + 10);
}
#warning a remark // $COMMENT
END
echo "#define HOST ${HOST_HEADER}0" >second/host.h
echo '#define VALUE 1' >second/value.h
if ((HIDING_HEADER)); then
  echo '#define VALUE 2' >first/value.h
fi
if ((OPTIONAL_HEADER)); then
  touch first/optional.h
fi
if ((LATER_HEADER)); then
  # Only nvcc's generated code includes this one.
  printf '#include_next <fatbinary_section.h>\nint later = 1;\n' >first/fatbinary_section.h
fi
echo '#define SEARCHED 0' >path0/searched.h
echo '#define SEARCHED 1' >path1/searched.h
# Line tables hold these times. Keeping them also makes a change harder to notice.
find . -type f -exec touch -d 2020-01-01 {} +

tool() {
  printf '#!/bin/sh\nexec %s\n' "$2" >"$1"
  chmod +x "$1"
}
tool "$bin/ptxas" "$bin/real-ptxas -O$((3 * PTXAS)) \"\$@\""
tool tools/as "/usr/bin/as --defsym assembler=$ASSEMBLER \"\$@\""

export PATH=$PWD/tools:$PATH CPATH=path$SEARCH_PATH NVCC_APPEND_FLAGS=-DAPPENDED=$APPENDED
if ((PREPENDED)); then
  export NVCC_PREPEND_FLAGS=--prec-div=false
fi
both="-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90"
modes=("-c $both" "-dc $both" "-dc -dlto -arch=sm_90" "--ptx -arch=sm_90" "--cubin -arch=sm_90"
  "--fatbin $both" "-c -g -lineinfo -Xptxas -v,-O1 -arch=sm_90")
# shellcheck disable=SC2086
${LAUNCHER-} "$bin/$2" ${modes[MODE]} -Ifirst -Isecond "-DDEFINED=$DEFINE" -MD -MF k.d k.cu -o k.out >out 2>err

export LC_ALL=C
if [[ ${modes[MODE]} == *" -g "* ]]; then
  # GCC orders its debug strings by their hashes, which depend on nvcc's temporary names.
  readelf --wide --debug-dump=info,decodedline k.out | sed -E 's/offset: (0x[0-9a-f]+|0)//' >debug
  objcopy --strip-debug k.out
  cat debug >>k.out
fi
# nvcc's process ID is in its temporary names, and ptxas reports its time.
sed -i -E 's/tmpxft_[0-9a-f]{8}/tmpxft_00000000/g; s/Compile time = .*//' k.out k.d out err
sha256sum k.out k.d
cat out err
