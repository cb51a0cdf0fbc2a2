#!/bin/sh
# Put bubblewrap in FOLDER/bin, without root, unless PATH has it. If that fails, say so and exit 0 all the same:
# the demo and the tests explain what they cannot do without a sandbox.
set -u
[ "$(uname)" = Linux ] || exit 0
command -v bwrap > /dev/null && exit 0
mkdir -p "$1/bin" && cd "$1" || exit 0

from_conda_forge() {
  command -v micromamba > /dev/null &&
    micromamba create --yes --quiet --root-prefix "$PWD/mamba" --prefix "$PWD/conda" \
      --override-channels --channel conda-forge 'bubblewrap>=0.11' &&
    ln -sf ../conda/bin/bwrap bin/bwrap
}

# The system's package lists may be empty or stale, and only root can renew those.
apt_with_own_lists() {
  apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/cache" -o APT::Sandbox::User="$(id -un)" "$@"
}

from_apt() (
  command -v apt-get > /dev/null && mkdir -p apt/lists/partial apt/cache && cd apt || exit
  apt-get -qq download bubblewrap 2> /dev/null ||
    { apt_with_own_lists update && apt_with_own_lists download bubblewrap; } || exit
  dpkg-deb --extract bubblewrap_*.deb unpacked && mv unpacked/usr/bin/bwrap ../bin/bwrap
)

echo "bwrap is not on PATH. Fetching bubblewrap into $1" >&2
from_conda_forge || from_apt || echo "Could not fetch bubblewrap. Install it with your package manager." >&2
rm -rf apt mamba
