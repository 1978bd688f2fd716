name: Use this run's build
description: Makes both actions run the binary that build.yml made for this runner.

runs:
  using: composite
  steps:
    - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
      with:
        name: ${{ runner.arch == 'ARM64' && 'aarch64' || 'x86_64' }}-${{ runner.os == 'Windows' && 'pc-windows-msvc' || 'unknown-linux-musl' }}
        path: binary
    - shell: bash
      # The value is the name of a file that this workflow built.
      run: | # zizmor: ignore[github-env]
        chmod +x binary/setup-cuda*
        echo "SETUP_CUDA_BINARY=$(ls binary/setup-cuda*)" >> "$GITHUB_ENV"
