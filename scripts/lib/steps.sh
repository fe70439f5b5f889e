# shellcheck shell=bash
# Runs named steps to the end, so that one failure does not hide the others.

FAILED_STEPS=()

# step NAME COMMAND...
step() {
    local name=$1 start=$SECONDS
    shift
    echo "=== $name"
    if "$@"; then
        echo "=== $name: ok in $((SECONDS - start)) s"
    else
        echo "=== $name: FAILED in $((SECONDS - start)) s"
        FAILED_STEPS+=("$name")
    fi
}

# Collects the tests' skips, for finish_steps to list. A script that this one runs adds to the list.
collect_skips() {
    [[ -z ${SEGSEQ_SKIP_LOG:-} ]] || return 0
    mkdir -p "$TARGET"
    export SEGSEQ_SKIP_LOG=$TARGET/skipped.log
    OWN_SKIP_LOG=$SEGSEQ_SKIP_LOG
    : >"$OWN_SKIP_LOG"
}

# Prints the end of a sentence that says how many tests did not run, and why.
what_was_not_run() {
    [[ -s ${SEGSEQ_SKIP_LOG:-} ]] || return 0
    printf '. NOT RUN: %s' "$(sort -u "$SEGSEQ_SKIP_LOG" | sed -E 's/^SKIPPED ([^ ]*|a test): //' | sort | uniq -c |
        sed -E 's/^ *([0-9]+) /\1 of the tests, because /' | paste -sd';' | sed -E 's/;([0-9])/; \1/g')"
}

finish_steps() {
    if [[ -s ${OWN_SKIP_LOG:-} ]]; then
        echo "These tests could not run here:"
        sort -u "$OWN_SKIP_LOG"
    fi
    ((${#FAILED_STEPS[@]} == 0)) || die "these steps failed:$(printf '\n  %s' "${FAILED_STEPS[@]}")"
}
