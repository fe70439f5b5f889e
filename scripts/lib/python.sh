# shellcheck shell=bash
# The private Python environment of the client tests and the Python linters.

REQUIREMENTS=$ROOT/tests/clients/requirements.txt

# Each list of requirements has its own, so checkouts can share the cache.
python_environment() { echo "$CACHE/python/$(sha256sum <"$REQUIREMENTS" | cut -c1-12)"; }

has_python_environment() { [[ -f $REQUIREMENTS && -f $(python_environment)/complete ]]; }

create_python_environment() (
    local environment
    environment=$(python_environment)
    ensure_cache
    mkdir -p "${environment%/*}"
    exec 9>"$environment.lock"
    flock 9
    has_python_environment && return
    say "Installing with pip, into $environment: $(sed -n '/^[A-Za-z]/p' "$REQUIREMENTS" | paste -sd' ')"
    local wheels=("$UNPACKED"/usr/share/python-wheels/pip-*.whl) pip=(-m pip) options=()
    # Debian's Python cannot put pip into an environment by itself, but pip runs from its wheel.
    if ((${#wheels[@]})); then pip=("${wheels[0]}/pip") options=(--without-pip); fi
    python3 -m venv --clear "${options[@]}" "$environment"
    "$environment/bin/python" "${pip[@]}" install --quiet --requirement "$REQUIREMENTS"
    touch "$environment/complete"
)

# Tells the tests where it is, unless the caller has named another.
export_python() {
    if [[ -z ${SEGSEQ_PYTHON:-} ]] && has_python_environment; then
        SEGSEQ_PYTHON=$(python_environment)/bin/python
        export SEGSEQ_PYTHON
    fi
}
