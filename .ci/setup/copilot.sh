#!/usr/bin/env bash
# GitHub Copilot's real runtime. The tests run it offline, against a scripted model.
set -euo pipefail
[ -x .cache/copilot/node_modules/.bin/copilot ] ||
  npm install --prefix .cache/copilot --ignore-scripts --no-audit --no-fund @github/copilot@1.0.102
