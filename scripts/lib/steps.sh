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

finish_steps() {
    if [[ -s ${OWN_SKIP_LOG:-} ]]; then
        echo "These tests could not run here:"
        sort -u "$OWN_SKIP_LOG"
    fi
    ((${#FAILED_STEPS[@]} == 0)) || die "these steps failed:$(printf '\n  %s' "${FAILED_STEPS[@]}")"
}
