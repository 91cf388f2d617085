#!/usr/bin/env bash
# Java, for the tests of the Spark engine.
set -euo pipefail
command -v java >/dev/null || { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq default-jre-headless; }
