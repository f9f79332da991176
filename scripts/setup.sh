# shellcheck shell=bash
# Set-up shared by the scripts. It prints to standard error only, so that results can be piped.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${COLLSIM_BUILD:-$root/build}
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# Installs those of the named Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "No apt-get here, so assuming the equivalents of these Debian packages: $*"
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if (($(id -u) != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo. As root, run: apt-get install ${missing[*]}"
      exit 1
    fi
    as_root=(sudo)
  fi
  echo "Installing missing packages: ${missing[*]}"
  # One unreachable source fails the update, yet the others may have all that we need.
  "${as_root[@]}" apt-get update -qq || echo "apt-get update failed; trying the lists at hand"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
    --no-install-recommends -o DPkg::Lock::Timeout=120 "${missing[@]}"
} >&2

# Installs what the build needs and configures build/. Arguments go to CMake.
configure() {
  install_packages g++ cmake ninja-build pkgconf libsimgrid-dev libboost-dev libfmt-dev \
    libyaml-cpp-dev libcli11-dev nlohmann-json3-dev libgtest-dev libgmock-dev libopenmpi-dev \
    openmpi-bin libjs-chart.js libcminpack-dev libcsv-dev zlib1g-dev libprotozero-dev libpugixml-dev
  # Debian's plain mpicxx may be MPICH's. A build folder keeps the MPI that it first found.
  if command -v mpicxx.openmpi >/dev/null && [[ ! -e $build/CMakeCache.txt ]]; then
    set -- -DMPI_EXECUTABLE_SUFFIX=.openmpi "$@"
  fi
  # The variable, unlike -G, yields to the generator of an existing build folder.
  CMAKE_GENERATOR=Ninja cmake -S "$root" -B "$build" --log-level=WARNING "$@"
} >&2

compile() {
  cmake --build "$build" --parallel "$jobs" --target "$1"
} >&2

# Real clusters' logs are no part of the repository. Tests that read them are skipped without this.
find_measurements() {
  if [[ -z ${COLLSIM_MEASUREMENTS:-} && -d $root/../shared/measurements ]]; then
    export COLLSIM_MEASUREMENTS=$root/../shared/measurements
  fi
}
