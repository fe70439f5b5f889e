# shellcheck shell=bash
# Throwaway clusters, known by name. Each listens only on a socket in its own private directory,
# and is stopped and removed when the script ends. Set BINDIR to the output of scripts/stage first.

CLUSTERS=$(mktemp -d /tmp/segseq.XXXXXX)
give_to_server_user "$CLUSTERS"
trap remove_clusters EXIT
trap 'exit 130' INT TERM HUP

# The value for libpq's "host".
cluster_host() { echo "$CLUSTERS/$1"; }

cluster_log() { echo "$CLUSTERS/$1/server.log"; }

# cluster_create NAME [SETTING...]: creates and starts it. A setting is a line of postgresql.conf.
cluster_create() {
    local name=$1
    shift
    cp -a "$BINDIR/../template" "$CLUSTERS/$name"
    printf '%s\n' "listen_addresses = ''" "port = 5432" "unix_socket_directories = '$CLUSTERS/$name'" "$@" \
        >>"$CLUSTERS/$name/postgresql.conf"
    cluster_start "$name"
}

# cluster_start NAME. POSTGRES names a program to run in place of the server's own.
cluster_start() {
    RUST_BACKTRACE=0 as_server_user "$BINDIR/pg_ctl" start --silent --timeout=300 --pgdata="$CLUSTERS/$1" \
        --log="$(cluster_log "$1")" -p "${POSTGRES:-$BINDIR/postgres}" ||
        die "cluster $1 did not start: $(tail "$(cluster_log "$1")")"
}

# cluster_stop NAME [smart|fast|immediate]
cluster_stop() {
    as_server_user "$BINDIR/pg_ctl" stop --silent --timeout=300 --pgdata="$CLUSTERS/$1" --mode="${2:-fast}"
}

cluster_remove() {
    if [[ -f $CLUSTERS/$1/postmaster.pid ]]; then cluster_stop "$1" immediate || true; fi
    rm -rf "${CLUSTERS:?}/$1"
}

remove_clusters() {
    local data
    for data in "$CLUSTERS"/*/PG_VERSION; do
        cluster_remove "$(basename "${data%/*}")"
    done
    rm -rf "$CLUSTERS"
}

# cluster_run NAME PROGRAM [ARGUMENT...]: runs one of PostgreSQL's clients against it.
cluster_run() {
    PGHOST=$(cluster_host "$1") PGPORT=5432 PGUSER=postgres PGDATABASE=postgres "$BINDIR/$2" "${@:3}"
}

# cluster_sql NAME [SQL]: runs SQL, or standard input, and prints bare values.
cluster_sql() {
    cluster_run "$1" psql --no-psqlrc --quiet --no-align --tuples-only --set=ON_ERROR_STOP=1 ${2+--command="$2"}
}
