#!/bin/bash
# Checks one assumption about a real archive: origin.sh ranges|blocks|stubs RELEASE PACKAGE
# `blocks` only counts, unless `one` or `several` follows.
set -euo pipefail
check=$1 release=$2 package=$3 expected=${4:-}

fail() {
  echo "::error::$1"
  exit 1
}

plan=$("$SETUP_CUDA_BINARY" install "$release" "$package" --check-latest --dry-run --json)
url=$(jq -er --arg name "$package" '.components[] | select(.name == $name) | .url' <<< "$plan")
file=$(mktemp)
trap 'rm "$file"' EXIT
download() { curl --fail --silent --show-error --location --retry 5 --output "$file" "$@" "$url"; }

case $check in
  ranges)
    status=$(download --range 1000-1999 --write-out '%{http_code}')
    if [[ $status != 206 || $(wc -c < "$file") != 1000 ]]; then
      fail "$url ignores ranges. Installs work, but each download uses one connection."
    fi
    echo "$url serves ranges."
    ;;
  blocks)
    download
    blocks=$(xz --robot --list "$file" | awk '$1 == "file" { print $3 }')
    if [[ $expected == several ]] && ((blocks < 2)); then
      fail "$url is one xz block. Installs work, but the single-block rows of docs/performance.md apply, and link-only saves less time."
    elif [[ $expected == one ]] && ((blocks > 1)); then
      fail "$url has $blocks xz blocks. Installs are faster than docs/performance.md says, so correct it."
    fi
    echo "$url has $blocks xz blocks."
    ;;
  stubs)
    download
    if ! tar -tJf "$file" | grep '/lib/stubs/.*\.so$'; then
      fail "$url has no stubs. link-only works, but always with stubs that setup-cuda writes."
    fi
    ;;
  *) fail "There is no check called $check." ;;
esac
