#!/bin/bash
# Writes a package that only this run has, so that every run must save something to the cache. It
# has the shape of cuDNN, and the same bytes in each job.
set -euo pipefail
mkdir -p unique/include
echo "// Run $GITHUB_RUN_ID" > unique/include/cudnn.h
tar -cf "$1" --mtime=@0 --owner=0 --group=0 --numeric-owner unique/include/cudnn.h
