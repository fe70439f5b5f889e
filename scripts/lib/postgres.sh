# shellcheck shell=bash
# Finding a PostgreSQL installation, and building the extension for it.

source "$ROOT/scripts/lib/sql.sh"

OLDEST_MAJOR=14
NEWEST_MAJOR=18
# The root below which the machine's own PostgreSQL is looked for. The tests of the set-up change it.
MACHINE=${SEGSEQ_MACHINE:-}

major_of() { "$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'; }

is_supported() { [[ $1 =~ ^[0-9]+$ ]] && (($1 >= OLDEST_MAJOR && $1 <= NEWEST_MAJOR)); }

require_supported() {
    is_supported "$1" || die "PostgreSQL \"$1\" is not supported; choose from $OLDEST_MAJOR to $NEWEST_MAJOR"
}

# Whether a pg_config belongs to a server with its client programs, and with headers of the same release.
is_complete() {
    [[ -f $1 && -x $1 ]] || return
    local bindir headers release
    bindir=$("$1" --bindir) && headers=$("$1" --includedir-server) || return
    [[ -x $bindir/postgres && -x $bindir/psql && -f $headers/postgres.h ]] || return
    release=$("$bindir/postgres" --version | cut -d' ' -f3)
    grep -q "^#define PG_VERSION \"${release}[ \"]" "$headers"/pg_config*.h
}

# Prints the pg_config of a complete installation of a major, or fails.
find_pg_config() {
    local major=$1 candidate
    for candidate in "$(command -v "${PG_CONFIG:-}")" "$MACHINE/usr/lib/postgresql/$major/bin/pg_config" \
        "$MACHINE/usr/pgsql-$major/bin/pg_config" "$CACHE/postgresql/$major/bin/pg_config" "$MACHINE$(command -v pg_config)"; do
        if is_complete "$candidate" && [[ $(major_of "$candidate") == "$major" ]]; then
            echo "$("$candidate" --bindir)/pg_config"
            return
        fi
    done
    return 1
}

require_pg_config() {
    find_pg_config "$1" || die "PostgreSQL $1 is not installed; run \"make setup PG=$1\""
}

# The major to work with: PG, that of PG_CONFIG, the newest installed, or the one apt offers.
chosen_major() {
    local major
    if [[ -n ${PG:-} ]]; then
        major=$PG
    elif [[ -n ${PG_CONFIG:-} ]]; then
        have "$PG_CONFIG" || die "PG_CONFIG names $PG_CONFIG, which is not a program"
        major=$(major_of "$PG_CONFIG")
    else
        major=$(default_major)
    fi
    require_supported "$major"
    echo "$major"
}

default_major() {
    local major
    for ((major = NEWEST_MAJOR; major >= OLDEST_MAJOR; major--)); do
        if [[ -x $MACHINE/usr/lib/postgresql/$major/bin/postgres || -x $MACHINE/usr/pgsql-$major/bin/postgres ]]; then
            echo "$major"
            return
        fi
    done
    major=$(major_of "$MACHINE$(command -v pg_config)" 2>/dev/null) || true
    if ! is_supported "$major"; then major=$(cat "$CACHE/postgresql/default" 2>/dev/null) || true; fi
    if is_supported "$major"; then echo "$major"; else echo "$NEWEST_MAJOR"; fi
}

# An unpacked libclang finds neither itself nor its own headers.
use_unpacked_libclang() {
    local headers=("$UNPACKED"/usr/lib/llvm-*/lib/clang/*/include)
    [[ -z ${LIBCLANG_PATH:-} ]] && ((${#headers[@]})) || return 0
    export LIBCLANG_PATH=$UNPACKED/usr/lib/$HOSTTYPE-linux-gnu
    export BINDGEN_EXTRA_CLANG_ARGS="-isystem '${headers[0]}' ${BINDGEN_EXTRA_CLANG_ARGS:-}"
}

# conda-forge's headers include xlocale.h, which glibc no longer has. Prints a copy that has one.
# CPATH would do too, but Cargo compiles pgrx again for every major whenever that changes.
conda_headers() {
    local original copy
    original=$("$1" --includedir-server)
    copy=$CACHE/include/$(sha256sum "$original/pg_config.h" | sha256sum | cut -c1-12)
    if [[ ! -f $copy/xlocale.h ]]; then
        ensure_cache
        mkdir -p "$copy"
        cp -R "$original/." "$copy"
        echo '#include <locale.h>' >"$copy/xlocale.h"
    fi
    echo "$copy"
}

# cargo_for PG_CONFIG COMMAND [ARGUMENT...]: runs cargo on the extension's crate.
# All majors share one target directory: the feature keeps their bindings apart.
cargo_for() (
    local pg_config=$1 command=$2
    shift 2
    if [[ -d $("$pg_config" --bindir)/../conda-meta ]]; then
        PGRX_INCLUDEDIR_SERVER=$(conda_headers "$pg_config")
        export PGRX_INCLUDEDIR_SERVER
    fi
    use_unpacked_libclang
    have cargo || die "cargo is not on the PATH. Install Rust; or, under sudo, first run \"make\" as yourself"
    cd "$ROOT" || exit
    PGRX_PG_CONFIG_PATH=$pg_config compile cargo "$command" --package segseq \
        --no-default-features --features "pg$(major_of "$pg_config")" "$@"
)

# build_library PG_CONFIG PROFILE [DIRECTORY]: prints the path of the library.
# PROFILE is debug or release. A debug library also holds the #[pg_test] functions.
build_library() (
    local pg_config=$1 profile=$2 flags inputs
    case $profile in
        debug) flags=(--features pg_test) ;;
        release) flags=(--release) ;;
        *) die "unknown profile \"$profile\"; choose debug or release" ;;
    esac
    local kept
    kept=${3:-$TARGET/libraries/$(major_of "$pg_config")-$profile}
    mkdir -p "$kept" "$TARGET/libraries"
    # Cargo writes every major's library to the same file, so keep a copy of each.
    exec 9>"$TARGET/libraries/$profile.lock"
    flock 9
    inputs=$(library_inputs "$pg_config" | sha256sum)
    if [[ ! -f $kept/segseq.so || $inputs != "$(cat "$kept/inputs" 2>/dev/null)" ]]; then
        [[ -f $kept/segseq.so ]] ||
            say "Compiling segseq for PostgreSQL $(major_of "$pg_config") ($profile). The first build takes a few minutes."
        forget_other_checkout "$profile"
        cargo_for "$pg_config" build "${flags[@]}" >&2
        cp "$TARGET/$profile/libsegseq.so" "$kept/segseq.so"
        echo "$inputs" >"$kept/inputs"
    fi
    echo "$kept/segseq.so"
)

# Cargo goes by modification times, which mislead when checkouts share a target directory.
forget_other_checkout() {
    local last=$TARGET/libraries/$1.checkout
    if [[ -f $last && $(<"$last") != "$ROOT" ]]; then
        cargo clean --quiet --manifest-path "$ROOT/Cargo.toml" --package segseq --profile "${1/debug/dev}"
    fi
    echo "$ROOT" >"$last"
}

library_inputs() (
    cd "$ROOT" || exit
    echo "$1 $("$1" --version) ${RUSTFLAGS:-}"
    find . -type f \( -path './src/*' -o -path './pg_test/*' -o -path './Cargo.*' -o -path ./build.rs \) -print0 \
        -o -name target -prune -o -name .git -prune | sort -z | xargs -0 sha256sum
)

# Replaces a file in one step: a running server may have the old one mapped.
put_file() {
    local source=$1 destination=$2 mode=$3
    cmp -s "$source" "$destination" && return
    install -D -m "$mode" "$source" "$destination.new"
    mv -f "$destination.new" "$destination"
}

# put_output FILE COMMAND...
put_output() {
    "${@:2}" >"$1.new"
    mv -f "$1.new" "$1"
}

# install_files LIBRARY PKGLIBDIR SHAREDIR: everything that the extension consists of.
install_files() {
    local library=$1 pkglibdir=$2 extensions=$3/extension script
    put_file "$library" "$pkglibdir/segseq.so" 755
    put_file "$ROOT/segseq.control" "$extensions/segseq.control" 644
    for script in "$ROOT"/sql/upgrade/*.sql; do
        put_output "$extensions/${script##*/}" join_sql_to_replace "$script"
    done
    put_output "$extensions/segseq--$(extension_version).sql" join_sql "$ROOT/sql/segseq.sql"
}

# remove_files PKGLIBDIR SHAREDIR
remove_files() { rm -f "$1/segseq.so" "$2/extension/segseq.control" "$2"/extension/segseq--*.sql; }
