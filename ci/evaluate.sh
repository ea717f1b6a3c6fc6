#!/usr/bin/env bash
# Evaluates GATE_BUNDLE against the base of the change, writes the reports, and exits as gate did.
# The base is the first that is set of GATE_BASELINE (a ref), GATE_BASE_COMMIT and GATE_BASE_BRANCH.
set -euo pipefail
cli="$(dirname "$0")/../dist/cli.js"
reports=${GATE_REPORTS:-gate-reports}
baseline=${GATE_BASELINE:-}

# Reports from an earlier run must not outlive a failure of this one.
mkdir -p "$reports"
rm -f "$reports"/{junit.xml,report.md,card.html,verdict.json}

if [[ -z $baseline ]]; then
  base=${GATE_BASE_COMMIT:-}
  # The first push of a branch has a commit of all zeros before it.
  if [[ $base =~ ^0*$ ]]; then base=${GATE_BASE_BRANCH:+refs/heads/$GATE_BASE_BRANCH}; fi
  if [[ -z $base ]]; then
    echo "gate: this run has no base branch to compare with. Set the baseline." >&2
    exit 2
  fi
  if [[ $base == refs/* ]] || ! git cat-file -e "$base^{commit}" 2>/dev/null; then
    # A depth would make a whole clone shallow for the steps that follow.
    depth=$([[ $(git rev-parse --is-shallow-repository) == true ]] && echo --depth=1 || true)
    git fetch --quiet --no-tags ${depth:+"$depth"} origin "$base" || exit 4
    base=FETCH_HEAD
  fi
  baseline="git:$(git rev-parse --short=12 "$base^{commit}")"
fi

code=0
node "$cli" evaluate --json --baseline "$baseline" \
  --junit "$reports/junit.xml" --markdown "$reports/report.md" --html "$reports/card.html" \
  -- "${GATE_BUNDLE:-bundle.yaml}" >"$reports/verdict.json" || code=$?

# Node itself exits with 1 when it cannot start gate, and that is no verdict.
if [[ ! -s $reports/verdict.json ]]; then code=4; fi
case $code in
  0) verdict=pass ;;
  1) verdict=block ;;
  3) verdict=inconclusive ;;
  *) verdict=error ;;
esac
if [[ -n ${GITHUB_OUTPUT:-} ]]; then printf 'verdict=%s\nexit-code=%s\n' "$verdict" "$code" >>"$GITHUB_OUTPUT"; fi

# The report quotes model output, which must not be read as a command to the runner.
pause=$(node -p 'crypto.randomUUID()')
if [[ -n ${GITHUB_ACTIONS:-} ]]; then echo "::stop-commands::$pause"; fi
cat "$reports/report.md" 2>/dev/null || cat "$reports/verdict.json"
if [[ -n ${GITHUB_ACTIONS:-} ]]; then echo "::$pause::"; fi
exit "$code"
