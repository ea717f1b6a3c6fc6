#!/usr/bin/env bash
# Builds the checkout of gate that holds this script.
set -euo pipefail
cd "$(dirname "$0")/.."
npm ci --include=dev --ignore-scripts --no-audit --no-fund
npx --no-install tsx scripts/build.ts
