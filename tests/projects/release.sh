# Rehearses .github/scripts/release.sh with real git. The stand-in for gh fails while the file
# `outage` exists, and then leaves a draft behind.
step=$SOURCE/.github/scripts/release.sh
export IS_PRIVATE=false HAS_RELEASE_TOKEN=false
git config --global user.name test
git config --global user.email test@localhost
cat > bin/gh << 'END'
#!/bin/bash
case $2 in
  view) test -e ~/draft && echo true ;;
  delete) rm ~/draft ;;
  create)
    test ! -e ~/draft || exit 1
    test ! -e ~/outage || { touch ~/draft; exit 1; }
    git -C ~/origin tag "$3" "$6"
    ;;
esac
END
chmod +x bin/gh

git init -q --bare -b main origin
git clone -q origin source
mkdir -p source/dist source/.github/workflows packages
touch source/dist/release.json source/.github/workflows/ci.yml packages/a.gz

commit() {
  echo "$RANDOM" >> "source/$1"
  git -C source add .
  git -C source commit -qm "Change $1"
  git -C source push -q origin HEAD:main
}

# Each attempt starts from a new checkout, as a job does.
attempt() {
  rm -rf job
  git clone -q origin job
  echo "$RANDOM" > job/dist/release.json
  (cd job && "$step" check && "$step" publish ../packages && git fetch -q --tags && "$step" promote)
}

refused() {
  if attempt > log 2>&1; then exit 1; fi
  grep "$1" log
}

major_is_at() {
  test "$(git -C origin rev-parse v1)" = "$(git -C origin rev-parse "$1")"
  test "$(git -C origin branch --list 'release/*')" = ""
}

export TAG=v1.0.0
commit README
IS_PRIVATE=true refused "is private"
touch outage
refused release/v1.0.0
rm outage
attempt
published=$(git -C origin rev-parse v1.0.0)
attempt
major_is_at "$published"

commit README
refused "Raise the version"
TAG=v1.1.0 attempt
major_is_at v1.1.0

export TAG=v1.2.0
commit .github/workflows/ci.yml
refused RELEASE_TOKEN
major_is_at v1.1.0
HAS_RELEASE_TOKEN=true attempt
major_is_at v1.2.0

git -C job fetch -q --tags --force
if (cd job && TAG=v1.1.0 "$step" promote); then exit 1; fi
major_is_at v1.2.0
