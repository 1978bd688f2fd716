# How the inputs of the actions that compat/ replaces translate. README.md explains the fields.

default-version: 13.2.0

# mjun0812/setup-cuda numbers the updates of 10.1.
versions: {10.1.0: 10.1.105, 10.1.1: 10.1.168, 10.1.2: 10.1.243}

# Names are in lower case, with underscores, and without `cuda_` or `_dev`.
packages:
  toolkit: &everything toolkit nvml? opencl? nvptxcompiler? nvprof? memcheck? nvgraph? tileiras?
  compiler: &compiler cuobjdump nvprune cuxxfilt? nvptxcompiler?
  minimal_build: *compiler
  nvcc: nvcc nvptxcompiler?
  libraries: &libraries libraries opencl? nvgraph?
  command_line_tools: &tools cupti nvdisasm nvtx? gdb? sanitizer? nvprof? memcheck?
  tools: *tools
  runtime: *libraries
  cuda: *everything
  nsight_nvtx: nvtx? nsight_nvtx?
  nsight_compute: nsight_compute?
  nsight_systems: nsight_systems?
  compat: compat?
  visual_studio_integration: visual_studio_integration?
  occupancy_calculator: occupancy_calculator?
  toolkit_config_common: ""
  misc_headers: ""

# The packages with which apt also installs the driver's libraries.
depend-on-driver: [cuda, runtime, demo_suite]

# What is not installed, by the start of a name.
left-out:
  the driver: [display., driver, nvidia_driver, runtime, open, nvidia_open]
  samples: [samples, demo_suite]
  documentation: [documentation]
  Nsight: [nsight, visual_tools, tools]
  GPUDirect tools: [gds, nvidia_gds, nvidia_fs]
