# How NVIDIA's installers and package repositories are driven. README.md explains the fields.

# Releases before 11 keep their list of MD5s at irregular paths below compute/cuda/.
md5-lists:
  9.2.148: 9.2/Prod2/docs/sidebar/md5sum.txt
  10.0.130: 10.0/Prod/docs/sidebar/md5sum.txt
  10.1.105: 10.1/Prod/docs/sidebar/md5sum.txt
  10.1.168: 10.1/Prod/docs2/sidebar/md5sum-2.txt
  10.1.243: 10.1/Prod/docs3/sidebar/md5sum.txt
  10.2.89: 10.2/Prod/docs/sidebar/md5sum2.txt

# {} is the folder to install into.
runfiles:
  - cuda: "<10.1"
    install: [--silent, --override, --toolkit, "--toolkitpath={}"]
    patch: [--silent, --accept-eula, "--installdir={}"]
  - cuda: "10.1"
    install: [--silent, --override, --toolkit, "--toolkitpath={}", "--librarypath={}", --no-man-page]
  - cuda: ">=10.2"
    install: [--silent, --override, --toolkit, "--installpath={}", --no-man-page]
    patch: [--silent, --toolkit, "--installpath={}"]

exit-codes:
  0xE0E00019: it does not know one of the subpackages
  0xE0E00064: "its check for free space on C: failed; in a container, try `source: network-installer`"

# 3010 asks for a reboot. 0x80070424 is a 10.1 that installed but found no telemetry service.
harmless-exit-codes: [3010, 0x80070424]

# The Windows installer's subpackages. An unknown name aborts it, so a range is where one is known.
subpackages:
  - {component: nvcc, names: [nvcc]}
  - {component: cudart, names: [cudart]}
  - {component: crt, names: [crt], cuda: ">=13"}
  - {component: nvvm, names: [nvvm], cuda: ">=13"}
  - {component: nvptxcompiler, names: [nvptxcompiler], cuda: ">=13.2"}
  - {component: tileiras, names: [tileiras], cuda: ">=13.2"}
  - {component: cccl, names: [thrust], cuda: ">=11.3 <13.5"}
  - {component: cccl, names: [cccl], cuda: ">=13.5"}
  - {component: nvtx, names: [nsight_nvtx], cuda: "11"}
  - {component: nvtx, names: [nvtx], cuda: ">=11.6"}
  - {component: nvtx, names: [nvtx], cuda: ">=11 <11.6", only-by-name: true}
  - {component: profiler_api, names: [cuda_profiler_api], cuda: ">=11.8"}
  - {component: visual_studio_integration, names: [visual_studio_integration]}
  - {component: nvrtc, names: [nvrtc, nvrtc_dev]}
  - {component: cublas, names: [cublas, cublas_dev]}
  - {component: cufft, names: [cufft, cufft_dev]}
  - {component: curand, names: [curand, curand_dev]}
  - {component: cusolver, names: [cusolver, cusolver_dev]}
  - {component: cusparse, names: [cusparse, cusparse_dev]}
  - {component: npp, names: [npp, npp_dev]}
  - {component: nvjpeg, names: [nvjpeg, nvjpeg_dev], cuda: ">=10.1"}
  - {component: nvgraph, names: [nvgraph, nvgraph_dev], cuda: "<11"}
  - {component: nvjitlink, names: [nvjitlink], cuda: ">=12.1"}
  - {component: nvfatbin, names: [nvfatbin], cuda: ">=12.5"}
  - {component: opencl, names: [opencl], cuda: ">=12.1"}
  - {component: nvml, names: [nvml_dev]}
  - {component: cuobjdump, names: [cuobjdump]}
  - {component: nvdisasm, names: [nvdisasm]}
  - {component: nvprune, names: [nvprune]}
  - {component: cuxxfilt, names: [cuxxfilt], cuda: ">=11.6"}
  - {component: cupti, names: [cupti]}
  - {component: sanitizer, names: [sanitizer], cuda: ">=11.6"}
  - {component: sanitizer, names: [sanitizer], cuda: ">=11 <11.6", only-by-name: true}
  - {component: memcheck, names: [memcheck], cuda: "<12"}
  - {component: nvprof, names: [nvprof], cuda: "<13"}
  - {component: nvvp, names: [visual_profiler], cuda: "<13"}
  - {component: occupancy_calculator, names: [occupancy_calculator], cuda: "<13"}
  - {component: occupancy_calculator, names: [occupancy_calculator], cuda: ">=13.4"}
  - {component: ctadvisor, names: [ctadvisor], cuda: ">=13.4"}
  # Keep this last. The order is part of a store key, and an older entry that has this subpackage
  # only for `nvtx` may lack its folder.
  - {component: nsight_nvtx, names: [nsight_nvtx], cuda: "11"}

# Each package repository's signing key: its file, and its fingerprint or else the file's SHA-256.
keys:
  - repositories: [ubuntu1604, ubuntu1804, ubuntu2004, ubuntu2204, ubuntu2404, debian12]
    file: 3bf863cc.pub
    pin: EB693B3035CD5710E231E123A4B469963BF863CC
  - {repositories: [ubuntu2604], file: 60DF8A40.pub, pin: 14BAFBC7562AD710CA04E69905FBB6DA60DF8A40}
  - {repositories: [debian13], file: 8793F200.pub, pin: 02182E60104FCDC26EAE1B8597A5D4CB8793F200}
  - repositories: [rhel7, rhel8, rhel9, amzn2023, fedora42]
    file: D42D0685.pub
    pin: 610C7B14E068A878070DA4E99CD0A493D42D0685
  - {repositories: [rhel10], file: CDF6BA43.pub, pin: afbea87d3b979b3788ef34223aeeb323ade481128e2c133723ae99b8a51368bb}
  - {repositories: [fedora44], file: 73CD9B30.pub, pin: 129994480EC63D2789BC98E490DFED2F73CD9B30}
