# shellcheck shell=bash
# Set-up shared by the scripts beside this one. Source it from bash; it needs Debian 12 or later.

CHECKOUT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# Run a command as root, through sudo if need be.
as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# apt_install PACKAGE...: install those that are missing. With none missing it needs neither root nor a network.
apt_install() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing with apt: ${missing[*]}" >&2
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# make_venv DIR PIP_ARGUMENT...: install what building and running edgevoice needs, then pip install into DIR.
# Debian's own Python is the default because every user, the service's included, can run it.
make_venv() {
    local venv=$1
    shift
    apt_install python3-venv python3-dev gcc libc6-dev libportaudio2
    [[ -x $venv/bin/pip ]] || "${PYTHON:-/usr/bin/python3}" -m venv "$venv"
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# checkout_venv [EXTRAS]: install the checkout, editable, into its .venv and put that on PATH.
checkout_venv() {
    make_venv "$CHECKOUT/.venv" --editable "$CHECKOUT${1:+[$1]}"
    export PATH="$CHECKOUT/.venv/bin:$PATH"
}
