# shellcheck shell=bash
# Installing Debian packages without disturbing the machine's own PostgreSQL.

# Read by postgresql-common, which otherwise creates and starts a cluster for each new major.
NO_CLUSTER_FILE=/etc/postgresql-common/createcluster.d/segseq-setup.conf

has_apt() { have apt-get && have dpkg-query; }

apt_offers() { has_apt && [[ $(apt-cache policy "$1" 2>/dev/null) == *Candidate:\ [0-9]* ]]; }

can_be_root() { ((EUID == 0)) || { have sudo && { [[ -t 0 ]] || sudo -n true 2>/dev/null; }; }; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

apt_update() {
    [[ -z ${APT_IS_UPDATED:-} ]] || return 0
    say "Updating apt's package lists."
    as_root apt-get update -qq || say "warning: apt-get update failed; going on with the old lists"
    APT_IS_UPDATED=1
}

# An upgrade of a server's package restarts its clusters.
refuse_server_upgrade() {
    local upgraded
    upgraded=$(apt-get install --simulate --no-install-recommends "$@" |
        sed -n 's/^Inst \(postgresql-[0-9]*\) \[.*/\1/p')
    [[ -z $upgraded ]] ||
        die "installing these would upgrade $upgraded and restart its clusters. When that suits you, run:
  sudo apt-get install $*"
}

apt_install() (
    can_be_root || die "some packages are missing. Have an administrator run:
  apt-get install --no-install-recommends $*"
    say "Installing with apt: $*"
    apt_update
    refuse_server_upgrade "$@"
    trap 'as_root rm -f "$NO_CLUSTER_FILE"' EXIT
    as_root mkdir -p "${NO_CLUSTER_FILE%/*}"
    as_root tee "$NO_CLUSTER_FILE" <<<'create_main_cluster = false' >/dev/null
    local output
    output=$(as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get install --yes \
        --no-install-recommends --no-remove -o DPkg::Lock::Timeout=300 "$@" 2>&1) ||
        die "apt-get failed:"$'\n'"$output"
)
