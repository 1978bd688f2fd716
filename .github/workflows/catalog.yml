name: Catalog

on:
  schedule:
    - cron: "41 5 * * 1"
  workflow_dispatch:

permissions: {}

concurrency: catalog

jobs:
  update:
    name: Pin new releases
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write # the branch
      pull-requests: write # its pull request
    env:
      RUSTUP_TOOLCHAIN: 1.95.0
      BRANCH: catalog-update
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Read NVIDIA's index
        id: update
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          cargo xtask catalog-update > "$RUNNER_TEMP/report.md"
          cargo xtask catalog-wheels >> "$RUNNER_TEMP/report.md"
          cargo xtask catalog-headers >> "$RUNNER_TEMP/report.md"
          tee "$GITHUB_STEP_SUMMARY" < "$RUNNER_TEMP/report.md"
          git diff --quiet || echo changed=true >> "$GITHUB_OUTPUT"
      - name: Open or refresh the pull request
        if: steps.update.outputs.changed
        env:
          GH_TOKEN: ${{ github.token }}
          TITLE: Pin NVIDIA's new releases
        run: |
          gh auth setup-git
          git -c user.name=setup-cuda -c user.email=actions@setup-cuda.invalid \
            commit --message "$TITLE" catalog
          git push --force origin "HEAD:refs/heads/$BRANCH"
          open=$(gh pr list --head "$BRANCH" --json number,isCrossRepository \
            --jq '.[] | select(.isCrossRepository | not) | .number')
          if [ -n "$open" ]; then
            gh pr edit "$open" --body-file "$RUNNER_TEMP/report.md"
          else
            gh pr create --head "$BRANCH" --title "$TITLE" --body-file "$RUNNER_TEMP/report.md"
          fi
      # A pull request that a workflow opens does not start CI by itself.
      - name: Test the new catalog
        if: steps.update.outputs.changed
        run: |
          # One test makes a user namespace, which Ubuntu forbids by default.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          cargo test --locked
