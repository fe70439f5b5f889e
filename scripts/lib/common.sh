# shellcheck shell=bash
# What every script needs: strict mode, paths, messages, and the user that runs servers.

set -euo pipefail
shopt -s inherit_errexit nullglob
umask 022

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
# shellcheck disable=SC2034 # for the scripts that source this
TARGET=${CARGO_TARGET_DIR:-$ROOT/target}
# Always naming both packages keeps Cargo from compiling their dependencies twice.
# shellcheck disable=SC2034 # likewise
TEST_CRATES=(--profile tests --package segseq-tests --package segseq-bench)
# Outside the checkout, which the user that runs the servers may be unable to read.
CACHE=${SEGSEQ_CACHE:-/var/tmp/segseq-$EUID}
# The Debian packages that scripts/setup has unpacked. Each stands in for something the machine lacks.
UNPACKED=$CACHE/debian

# libpq's variables could send a client to a server of the user's own.
for variable in $(compgen -e PG); do
    case $variable in
        PG | PG_CONFIG | PGRX_*) ;;
        *) unset "$variable" ;;
    esac
done

say() { printf '%s\n' "$*" >&2; }

die() {
    say "error: $*"
    exit 1
}

have() { command -v "$1" >/dev/null; }

extension_version() { sed -n "s/^default_version = '\(.*\)'/\1/p" "$ROOT/segseq.control"; }

# Programs are run from the cache, so it must not be one that somebody else prepared.
ensure_cache() {
    mkdir -p "$CACHE"
    [[ -O $CACHE && ! -L $CACHE ]] || die "$CACHE is not your own directory; set SEGSEQ_CACHE to another"
}

use_unpacked() {
    [[ -O $CACHE && ! -L $CACHE && -d $UNPACKED && :$PATH: != *:$UNPACKED/usr/bin:* ]] || return 0
    local libraries
    libraries=$(printf '%s:' "$UNPACKED"{/usr,}/lib/"$HOSTTYPE"-linux-gnu "$UNPACKED/usr/lib")
    export PATH=$PATH:$UNPACKED/usr/bin:$UNPACKED/usr/sbin
    export LD_LIBRARY_PATH=${libraries%:}${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}
use_unpacked

# Where this checkout's private installations are.
stage_root() { echo "$CACHE/stage/$(sha256sum <<<"$ROOT" | cut -c1-12)"; }

# Runs a compiler or a benchmark, one at a time among all who name the same SEGSEQ_BUILD_LOCK.
compile() {
    if [[ -n ${SEGSEQ_BUILD_LOCK:-} ]]; then
        flock "$SEGSEQ_BUILD_LOCK" "$@"
    else
        "$@"
    fi
}

# PostgreSQL refuses to run as root, so root runs it as nobody.
as_server_user() {
    if ((EUID == 0)); then
        (cd / && HOME=/nonexistent setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups "$@")
    else
        "$@"
    fi
}

give_to_server_user() {
    if ((EUID == 0)); then chown nobody: "$@"; fi
}
