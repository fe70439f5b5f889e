# shellcheck shell=bash
# Debian's packages, unpacked into the cache. That needs no root, starts no service, and changes
# nothing on the machine. common.sh puts what is unpacked on the search paths.

has_apt() { have apt-get && have dpkg-deb; }

# Runs a program of apt with package lists of our own, since the machine's may be old or absent.
private_apt() {
    "$1" -o Dir::State::lists="$CACHE/apt/lists" -o Dir::Cache="$CACHE/apt/cache" -o Debug::NoLocking=true \
        -o APT::Sandbox::User="$(id -un)" "${@:2}"
}

# Its hooks would act on the machine, so they are cleared.
update_package_lists() {
    [[ -z $(find "$CACHE/apt/updated" -mmin -60 2>/dev/null) ]] || return 0
    say "Reading apt's package lists into $CACHE/apt."
    mkdir -p "$CACHE/apt/lists/partial" "$CACHE/apt/cache/archives/partial"
    printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$CACHE/apt/no-hooks.conf"
    private_apt apt-get -c "$CACHE/apt/no-hooks.conf" update -qq ||
        say "warning: some package lists could not be read; going on with the others"
    touch "$CACHE/apt/updated"
}

apt_offers() {
    has_apt && update_package_lists && [[ $(private_apt apt-cache policy "$1") == *Candidate:\ [0-9]* ]]
}

# Prints the number in the name of a package that another depends on: 15 for "postgresql postgresql-".
default_version_of() {
    has_apt && update_package_lists &&
        private_apt apt-cache depends "$1" 2>/dev/null | sed -n "s/.*Depends: $2\([0-9][0-9.]*\)\(-dev\)\?$/\1/p"
}

# Prints the libraries that these packages need, and that the machine lacks or has too old.
missing_libraries() {
    private_apt apt-get install --simulate --no-install-recommends "$@" | sed -n 's/^Inst \(lib[^ ]*\) .*/\1/p' |
        { grep -Ev -- '^libc(6|-bin|-l10n|-dev-bin)$|-perl$|-dev$' || true; }
}

# unpack_packages PACKAGE...: also the libraries of each, but for those that hold only headers.
unpack_packages() (
    local package programs=() libraries downloads
    update_package_lists
    for package; do [[ $package == *-dev || $package == *-dev-* ]] || programs+=("$package"); done
    libraries=$(missing_libraries "${programs[@]}")
    say "Unpacking Debian's packages into $UNPACKED: $*"
    downloads=$(mktemp -d "$CACHE/apt/downloads.XXXXXX")
    trap 'rm -rf "$downloads"' EXIT
    cd "$downloads" || exit
    # shellcheck disable=SC2086 # one package a word
    private_apt apt-get download -qq "$@" $libraries
    # Old files are replaced, not written over, because a server may be running from them.
    mkdir -p "$UNPACKED"
    for package in *.deb; do dpkg-deb --fsys-tarfile "$package" | tar -x --no-same-owner -C "$UNPACKED"; done
)

# A compiler does not work from a copy, so it alone is installed on the machine.
install_compiler() {
    if ((EUID != 0)) || ! has_apt; then
        die "a C compiler is missing. On Debian or Ubuntu, run: sudo apt-get install gcc libc6-dev"
    fi
    say "Installing with apt: gcc libc6-dev"
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
        apt-get install -qq --no-install-recommends --no-remove -o DPkg::Lock::Timeout=300 gcc libc6-dev >/dev/null
}
