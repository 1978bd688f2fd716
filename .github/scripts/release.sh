#!/bin/bash
# The steps of release.yml that change the repository: release.sh check | publish FOLDER | promote
# Each can be run again after a failure. TAG is the release's, such as v1.2.0.
set -euo pipefail
major=${TAG%%.*}
branch=refs/heads/release/$TAG

fail() {
  echo "::error::$1"
  exit 1
}

has_tag() { git show-ref --quiet --verify "refs/tags/$1"; }

# Runs at the commit to release, before anything is changed.
check() {
  if [[ $IS_PRIVATE == true ]]; then
    fail "The repository is private, so the action could not download its binary. See docs/releasing.md."
  fi
  # A release's commit is the only child that its source gets.
  if has_tag "$TAG" && [[ $(git rev-parse "$TAG^") != "$(git rev-parse HEAD)" ]]; then
    fail "$TAG was released from another commit. Raise the version in Cargo.toml."
  fi
  if has_tag "$major" && [[ $HAS_RELEASE_TOKEN != true ]] &&
    ! git diff --quiet "$major" HEAD -- .github/workflows; then
    fail "The workflows have changed since $major, so GITHUB_TOKEN may be unable to move that tag. Add the secret RELEASE_TOKEN, as docs/releasing.md says."
  fi
}

# The branch carries the commit to GitHub. The tag appears last, with its files in place.
publish() {
  if has_tag "$TAG"; then
    echo "An earlier attempt has published $TAG, which stays as it is."
    return
  fi
  git -c user.name=setup-cuda -c user.email=actions@setup-cuda.invalid \
    commit --message "Release $TAG" dist/release.json
  git push --force origin "HEAD:$branch"
  if [[ $(gh release view "$TAG" --json isDraft --jq .isDraft 2> /dev/null) == true ]]; then
    gh release delete "$TAG" --yes
  fi
  gh release create "$TAG" "$1"/* --target "$(git rev-parse HEAD)" --generate-notes --latest=false
}

# GITHUB_TOKEN may push only workflow files that a branch's tip has, so the branch goes last.
promote() {
  local newest
  newest=$(git ls-remote --refs --tags origin "$major.*" | sed 's|.*/||' | sort -V | tail -n 1)
  if [[ $newest != "$TAG" ]]; then
    fail "$newest has been released since, so $major does not move to $TAG."
  fi
  git push --force origin "refs/tags/$TAG^{commit}:refs/tags/$major"
  gh release edit "$TAG" --latest
  if git ls-remote --exit-code origin "$branch" > /dev/null; then
    git push origin --delete "$branch"
  fi
}

case $1 in
  check) check ;;
  publish) publish "$2" ;;
  promote) promote ;;
  *) fail "There is no step called $1." ;;
esac
