# Run under act by `cargo xtask e2e`, which sets FIXTURES, MIRROR and EXPECTED_HIT.
on: push
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: ./compat
        id: first
        with:
          cuda: 12.6.99
          method: network
          sub-packages: '["nvcc"]'
        env:
          SETUP_CUDA_MIRROR: ${{ env.FIXTURES }}
      - run: nvcc --version | grep 'release 12.6' && test "$CUDA_PATH" = "${{ steps.first.outputs.CUDA_PATH }}"
      - uses: ./
        id: cuda
        with:
          lockfile: cuda.lock
          mirror: ${{ env.MIRROR }}
          cache: true
      - run: test "${{ steps.cuda.outputs.cache-hit }}" = "$EXPECTED_HIT"
      - run: nvcc tests/projects/kernel/small.cu -o small && ./small
      - run: setup-cuda doctor && setup-cuda exec 12.6 -- nvcc --version | grep "release 12.6"
      - name: Fail, as a user's build may
        if: env.EXPECTED_HIT == 'false'
        run: exit 1
