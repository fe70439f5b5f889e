# shellcheck shell=bash
# Node.js and the packages of examples/clients, in the cache.

NODE_PROJECT=$ROOT/examples/clients
CONDA_NODE=$CACHE/node/conda

# Each lock file has its own, so checkouts can share the cache.
node_environment() { echo "$CACHE/node/$(sha256sum <"$NODE_PROJECT/package-lock.json" | cut -c1-12)"; }

has_node_environment() { [[ -f $(node_environment)/complete ]]; }

# The versions are those that TypeORM asks for.
has_node() {
    if [[ -d $CONDA_NODE/bin ]]; then PATH=$CONDA_NODE/bin:$PATH; fi
    have node && have npm && node -e '
        const [major, minor] = process.versions.node.split(".").map(Number);
        process.exit(major > 24 || minor >= { 20: 19, 22: 13, 24: 11 }[major] ? 0 : 1)'
}

# No package's install script runs. Prisma's would download native engines, which the examples do not use.
create_node_environment() {
    local environment
    environment=$(node_environment)
    if ! has_node; then
        conda_program >/dev/null || return 0
        say "Installing from conda-forge, into $CONDA_NODE: nodejs 22"
        "$(conda_program)" create --quiet --yes --prefix "$CONDA_NODE" --override-channels \
            --channel conda-forge nodejs=22 >/dev/null
        has_node || die "the Node.js in $CONDA_NODE does not run"
    fi
    if has_node_environment; then return; fi
    say "Installing with npm, into $environment: the packages of examples/clients/package.json"
    mkdir -p "$environment"
    cp "$NODE_PROJECT"/package{,-lock}.json "$environment"
    (cd "$environment" && npm ci --silent --ignore-scripts --no-audit --no-fund --no-update-notifier --cache="$CACHE/node/downloads")
    touch "$environment/complete"
}

# Tells the tests where the packages are, unless the caller has named others.
export_node() {
    if has_node && [[ -z ${SEGSEQ_NODE_MODULES:-} ]] && has_node_environment; then
        SEGSEQ_NODE_MODULES=$(node_environment)/node_modules
        export SEGSEQ_NODE_MODULES
    fi
}
