#!/usr/bin/env bash
# A real Ollama, for the tests with a real model.
set -euo pipefail
[ -x .cache/ollama/bin/ollama ] || micromamba create -q -y -p "$PWD/.cache/ollama" -c conda-forge 'ollama=*=cpu*'
