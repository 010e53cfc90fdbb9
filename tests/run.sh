#!/usr/bin/env bash
# Runs test programs (cmocka) and folders (pytest), JOBS at a time, and ends with their total.
set -u

run_one() {
    local log="$LOGS/${1//\//_}" started=$SECONDS
    if [ -d "$1" ]; then
        "${PYTHON:-python3}" -m pytest -v -p no:cacheprovider "$1"
    else
        ${EMULATOR:-} "$1"
    fi >"$log" 2>&1
    local status=$? passed failed skipped
    passed=$(grep -cE '^\[       OK \]|::.* PASSED' "$log")
    skipped=$(grep -cE '::.* SKIPPED' "$log")
    failed=$(grep -cE '::.* (FAILED|ERROR)' "$log")
    skipped=$((skipped + $(sed -nE 's/^\[  SKIPPED \] ([0-9]+) test.*/\1 +/p' "$log") 0))
    failed=$((failed + $(sed -nE 's/^\[  FAILED  \] ([0-9]+) test.*/\1 +/p' "$log") 0))
    # A crash or a sanitizer's report fails a program whatever it counted.
    [ "$status" -eq 0 ] || [ "$failed" -gt 0 ] || failed=1
    [ "$failed" -eq 0 ] || cat "$log"
    printf '%-4s %s (%d tests, %d s)\n' "$([ "$failed" -eq 0 ] && echo ok || echo FAIL)" "$1" \
        $((passed + failed + skipped)) $((SECONDS - started))
    echo "$passed $failed $skipped" >"$log.count"
}

LOGS=$(mktemp -d)
trap 'rm -rf "$LOGS"' EXIT
export LOGS REPLY_LOG=$LOGS/replies.jsonl
export -f run_one
printf '%s\n' "$@" | xargs -P "${JOBS:-$(nproc)}" -I{} bash -c 'run_one "$1"' _ {}
# The API tests have logged every reply they got, to be checked against the OpenAPI document.
[ ! -s "$REPLY_LOG" ] || run_one tests/contract
awk '{passed += $1; failed += $2; skipped += $3}
     END {printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : ""; exit failed > 0}' \
    "$LOGS"/*.count
