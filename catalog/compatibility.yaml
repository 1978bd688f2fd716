# What works with what. README.md says where each fact is from.

# The Linux driver that came with the first release of each line, and the Windows one where known.
drivers:
  - {cuda: "9.2", linux: "396.26"}
  - {cuda: "10.0", linux: "410.48", windows: "411.31"}
  - {cuda: "10.1", linux: "418.39", windows: "418.96"}
  - {cuda: "10.2", linux: "440.33", windows: "441.22"}
  - {cuda: "11.0", linux: "450.36", windows: "451.22"}
  - {cuda: "11.1", linux: "455.23", windows: "456.43"}
  - {cuda: "11.2", linux: "460.27", windows: "460.89"}
  - {cuda: "11.3", linux: "465.19", windows: "465.89"}
  - {cuda: "11.4", linux: "470.42", windows: "471.11"}
  - {cuda: "11.5", linux: "495.29", windows: "496.04"}
  - {cuda: "11.6", linux: "510.39", windows: "511.23"}
  - {cuda: "11.7", linux: "515.43", windows: "516.01"}
  - {cuda: "11.8", linux: "520.61", windows: "522.06"}
  - {cuda: "12.0", linux: "525.60", windows: "527.41"}
  - {cuda: "12.1", linux: "530.30", windows: "531.14"}
  - {cuda: "12.2", linux: "535.54", windows: "536.25"}
  - {cuda: "12.3", linux: "545.23", windows: "545.84"}
  - {cuda: "12.4", linux: "550.54", windows: "551.61"}
  - {cuda: "12.5", linux: "555.42", windows: "555.85"}
  - {cuda: "12.6", linux: "560.28", windows: "560.76"}
  - {cuda: "12.8", linux: "570.26", windows: "570.65"}
  - {cuda: "12.9", linux: "575.51", windows: "576.02"}
  - {cuda: "13.0", linux: "580.65"}
  - {cuda: "13.1", linux: "590.44"}
  - {cuda: "13.2", linux: "595.45"}
  - {cuda: "13.3", linux: "610.43"}
  - {cuda: "13.4", linux: "615"}

# Functions that glibc declares as noexcept since some version, and these releases without it.
glibc:
  - {since: "2.41", cuda: "<13", functions: [sinpi, sinpif, cospi, cospif]}
  - {since: "2.42", cuda: "<=13.1", functions: [rsqrt, rsqrtf]}

# From this glibc on, <math.h> for Arm uses vector types that these releases do not know.
arm-vectors: {since: "2.38", cuda: "<12.6"}

# The releases that fail on `__s128` in the kernel's <linux/types.h>. 11.2 does and 11.8 does not; the correction
# does those between them no harm.
kernel-types: "<11.8"

# The releases that cannot parse <arm_neon.h>, from some GCC on. Nothing cures that.
neon:
  clashes: [{cuda: "<12.8", since-gcc: 0}, {cuda: "<13.1", since-gcc: 12}]
  works-from: "13.1"

# Parts of <immintrin.h> that use built-in functions which these releases do not know. A GCC stands for the
# later ones of its major version too.
intrinsics:
  - {cuda: "<12.6", platform: linux-x86_64, gcc: ["11.5", "12.4", "13.3"], headers: [amxtileintrin.h]}
  - {cuda: ">=12.2 <12.8", platform: linux-x86_64, gcc: ["12.4"], headers: [avx512bf16intrin.h, avx512bf16vlintrin.h]}

# Their libcu++ defines `_Float16` as a macro, which breaks an <immintrin.h> that is included after it.
half-macro: {cuda: ">=12 <12.2", since-gcc: 12}

# The newest GCC that works, where host_config.h accepts a newer one.
working-gcc:
  # They cannot parse GCC 11's <functional>.
  - {cuda: ">=11.4 <11.6.2", newest: 10}

# The newest GCC that PyTorch builds an extension with, where nvcc accepts a newer one.
pytorch-gcc:
  - {cuda: ">=12.8 <13", newest: 13}

# The oldest clang that compiles CUDA by itself, and a release that older ones compile.
clang:
  - {cuda: ">=13", oldest: 22, otherwise: "12.6"}

# The ROCm releases whose HIP headers compile with a CUDA.
rocm:
  - {cuda: ">=11 <12.8", rocm: "<7.1", default: 6.4.4}
  - {cuda: ">=12.8 <13", rocm: "<=7.2", default: 7.2.4}
  - {cuda: ">=13", rocm: "7.2", default: 7.2.4}

msvc:
  # Each Visual Studio, by its first toolset.
  generations:
    - {since: "14.10", toolset: v141, msbuild: Common7/IDE/VC/VCTargets, cmake-generator: Visual Studio 15 2017}
    - {since: "14.20", toolset: v142, msbuild: MSBuild/Microsoft/VC/v160, cmake-generator: Visual Studio 16 2019}
    - {since: "14.30", toolset: v143, msbuild: MSBuild/Microsoft/VC/v170, cmake-generator: Visual Studio 17 2022}
    - {since: "14.50", toolset: v145, msbuild: MSBuild/Microsoft/VC/v180, cmake-generator: Visual Studio 18 2026}
  # What to suggest when no installed toolset fits, and the hosted images that have it.
  toolsets:
    - {version: "14.16", images: []}
    - {version: "14.29", oldest-cuda: 10.1.243, images: [windows-2022, windows-latest]}
    - {version: "14.44", oldest-cuda: "12.4", images: [windows-2022, windows-latest]}
  # Options of cl.exe without which a release's own headers do not compile.
  options:
    - {cuda: ">=13.2", option: "/Zc:preprocessor"}
