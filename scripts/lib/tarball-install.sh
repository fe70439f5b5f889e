#!/bin/sh
# Copies segseq from this directory into a PostgreSQL installation.
# Usage: [PG_CONFIG=path] ./install.sh
set -eu

cd "$(dirname "$0")"
pg_config=${PG_CONFIG:-pg_config}
if ! found=$("$pg_config" --version); then
    echo "error: cannot run $pg_config; set PG_CONFIG to the pg_config of your server" >&2
    exit 1
fi
case $found in
    "PostgreSQL @MAJOR@"[!0-9]*) ;;
    *)
        echo "error: this build is for PostgreSQL @MAJOR@, but $pg_config is $found; set PG_CONFIG" >&2
        exit 1
        ;;
esac

# install replaces a file rather than writing into it, which a running server may have mapped.
install -m 755 lib/segseq.so "$("$pg_config" --pkglibdir)"
install -m 644 share/extension/* "$("$pg_config" --sharedir)/extension"
echo "Installed segseq. In a database, run: CREATE EXTENSION segseq;"
