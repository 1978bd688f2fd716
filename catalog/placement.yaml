# Packages whose files do not simply go where their archive has them. README.md explains the fields.

nsight_compute:
  own-folder: nsight-compute
  programs:
    linux: [ncu, ncu-ui]
    windows-x86_64: [target/windows-desktop-win7-x64/ncu.exe]
    windows-arm64: [target/windows-desktop-win10-t23x-a64/ncu.exe]

nsight_systems:
  own-folder: nsight-systems
  programs:
    linux-x86_64: [target-linux-x64/nsys, host-linux-x64/nsys-ui]
    linux-sbsa: [target-linux-sbsa-armv8/nsys, host-linux-armv8/nsys-ui]
    windows-x86_64: [target-windows-x64/nsys.exe]
    windows-arm64: [target-windows-armv8/nsys.exe]

# From CUDA 13.2.1 on, the wheel has all but the headers in a folder, whose name changed with 13.3.
cccl:
  wheel-moves: {cuda_cccl/lib: lib, cccl/lib: lib, cccl/LICENSE: LICENSE-CCCL}

sanitizer:
  # cupti has other headers of the same names.
  wheel-moves: {include: compute-sanitizer/include}
  programs:
    windows: [compute-sanitizer/compute-sanitizer.exe]

cupti:
  moves: {doc: extras/CUPTI/doc, samples: extras/CUPTI/samples}

cufile:
  moves: {etc: gds, README: gds/README, doc: gds/doc, man: gds/man, samples: gds/samples, tools: gds/tools}

cudss: {flat-on-windows: true, cmake-needs-dlls: true}
nvcomp: {flat-on-windows: true, cmake-needs-dlls: true}

tensorrt:
  moves: {targets/x86_64-linux-gnu: "", targets/aarch64-linux-gnu: "", doc: doc/tensorrt}
  left-out: [data, python, samples]
  left-out-when-link-only: [libnvinfer_builder_resource]
  flat-on-windows: true
