# Where each source begins, and where HIP comes from. README.md explains the fields.

# Earlier manifests hold no toolkit.
first-redist: 11.4.2

first-wheels-with-nvcc: "13"

hip:
  repository: https://repo.radeon.com/rocm/apt
  # The older first, since its hipcc runs on an older glibc.
  suites: [jammy, noble]
  packages: [hip-dev, hipcc-nvidia]
