#!/usr/bin/env bash
# The real Salesforce CLI, with a Node that is new enough for it. The tests point it at a simulated org only.
set -euo pipefail
prefix="$PWD/.cache/salesforce"
[ -x "$prefix/bin/node" ] || micromamba create -q -y -p "$prefix" -c conda-forge 'nodejs=22.*'
[ -x "$prefix/bin/sf" ] ||
  PATH="$prefix/bin:$PATH" npm install --global --prefix "$prefix" --ignore-scripts --no-audit --no-fund --loglevel error \
    '@salesforce/cli@~2.150'
