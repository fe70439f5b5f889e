# shellcheck shell=bash
# Joining the files of sql/ into the scripts that a server runs.

# Prints a file, with each line "-- include: PATTERN" replaced by the files of sql/ that match.
join_sql() {
    local line file LC_COLLATE=C
    if ! grep -q '^-- include: ' "$1"; then
        cat "$1"
        return
    fi
    while IFS= read -r line; do
        if [[ $line == '-- include: '* ]]; then
            for file in "$ROOT"/sql/${line#-- include: }; do
                join_sql "$file"
                echo
            done
        else
            printf '%s\n' "$line"
        fi
    done <"$1"
}

# The same for a script that may find its objects there already.
join_sql_to_replace() { join_sql "$1" | sed -E 's/^CREATE (FUNCTION|VIEW|TRIGGER) /CREATE OR REPLACE \1 /'; }
