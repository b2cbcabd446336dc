# Sourced by the scripts beside it. `set_up [EXTRAS]` installs what is missing, then puts it to use.
#
# Python packages go to .venv and Vulkan to .vulkan; delete either to install it anew. Each step leaves a
# stamp as its last act, so one that was interrupted is repeated.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
venv=$root/.venv
vulkan=$root/.vulkan
conda_packages=(mesa-lavapipe=26 libvulkan-loader glslang spirv-tools vulkan-validation-layers)
apt_packages=(mesa-vulkan-drivers libvulkan1 glslang-tools spirv-tools vulkan-validationlayers)

say() { echo "vkrun: $*" >&2; }
die() { say "$@"; exit 2; }
has() { command -v "$1" >/dev/null; }
stamped() { [[ -f $1 && $(<"$1") == "$2" ]]; }

# Installs those of the Debian packages that are missing. Fails without apt, or without the right to use it.
apt_install() {
  local package missing=() sudo=()
  has apt-get || return 1
  for package; do
    [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing with apt: ${missing[*]}"
  if ((EUID)); then
    has sudo || return 1
    if [[ -t 2 ]]; then sudo=(sudo); else sudo=(sudo -n); fi
  fi
  "${sudo[@]}" apt-get update -qq || true # one dead source need not matter
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    -o DPkg::Lock::Timeout=600 "${missing[@]}"
}

make_venv() {
  local python pythons=(python3 python3.{14,13,12,11})
  # A distribution's build is optimized by profile, and runs the tests faster than one that pyenv made.
  if /usr/bin/python3 -c 'import ensurepip' 2>/dev/null; then pythons=(/usr/bin/python3 "${pythons[@]}"); fi
  for python in "${pythons[@]}"; do
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || continue
    "$python" -c 'import ensurepip' 2>/dev/null || apt_install "$python-venv" || continue
    "$python" -m venv --clear "$venv" && return
  done
  die "install Python 3.11 or newer with its venv module, as \`apt install python3 python3-venv\`"
}

install_python_packages() {
  local extras=$1
  # A virtual environment does not survive a move, nor an install that was cut short.
  if ! stamped "$venv/.whole" "$root" || [[ ! -x $venv/bin/python ]]; then
    say "creating $venv"
    make_venv
  fi
  rm -f "$venv/.whole"
  say "installing Python packages${extras:+ with the extras $extras}"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile --editable "$root${extras:+[$extras]}" ||
    die "pip could not install the Python packages; mend the cause above and run this again"
  local extra
  for extra in base ${extras//,/ }; do echo "$project" >"$venv/.has-$extra"; done
  echo "$root" >"$venv/.whole"
}

python_is_ready() {
  local extra
  [[ -x $venv/bin/python ]] && stamped "$venv/.whole" "$root" || return 1
  for extra in base ${1//,/ }; do stamped "$venv/.has-$extra" "$project" || return 1; done
}

install_vulkan() {
  local conda
  for conda in micromamba mamba conda; do
    has "$conda" || continue
    say "installing lavapipe, the Vulkan loader and glslang from conda-forge into $vulkan"
    rm -rf "$vulkan"
    "$conda" create --yes --quiet --prefix "$vulkan" --override-channels --channel conda-forge \
      "${conda_packages[@]}" && mkdir "$vulkan/cxx" && ln -s ../lib/libstdc++.so.6 "$vulkan/cxx" && return
    say "$conda failed"
  done
  rm -rf "$vulkan"
  apt_install "${apt_packages[@]}" && return
  { has glslang || has glslangValidator; } && "$venv/bin/vkrun" devices >/dev/null 2>&1 && return
  say "could not install Vulkan. Put micromamba or conda on PATH and run this again, or install your system's"
  say "Vulkan loader, a driver (lavapipe needs no GPU) and glslang. On Debian and Ubuntu:"
  say "  sudo apt install ${apt_packages[*]}"
  return 1
}

vulkan_is_ready() { stamped "$vulkan/.ready" "$root ${conda_packages[*]}"; }

install_missing() {
  if has flock; then flock 9; fi # of two first runs at once, the second waits
  python_is_ready "$1" || install_python_packages "$1"
  # With no Vulkan, go on: --help still works, and `run` says what it lacks.
  if ! vulkan_is_ready && install_vulkan; then
    mkdir -p "$vulkan"
    echo "$root ${conda_packages[*]}" >"$vulkan/.ready"
  fi
}

# A process holds one libstdc++, which NumPy loads early. conda's validation layer needs one as new as
# conda's, and a GPU's driver one as new as the system's: the newer of the two serves both.
conda_libstdcxx_is_newer() {
  local system=(/usr/lib*/libstdc++.so.6.0.*[0-9] /usr/lib/*/libstdc++.so.6.0.*[0-9]) file
  local own=("$vulkan"/lib/libstdc++.so.6.0.*[0-9])
  [[ -f ${own[0]} ]] || return 1
  for file in "${system[@]}"; do
    [[ ! -f $file ]] || ((${file##*.} < ${own[0]##*.})) || return 1
  done
}

set_up() {
  local extras=${1-}
  project=$(cksum <"$root/pyproject.toml")
  if ! python_is_ready "$extras" || ! vulkan_is_ready; then
    install_missing "$extras" >&2 </dev/null 9<"$root/scripts/setup.bash"
  fi
  if [[ -f $vulkan/lib/libvulkan.so.1 ]]; then
    # This loader finds the lavapipe beside it, and the system's drivers as well.
    export VKRUN_LOADER=${VKRUN_LOADER:-$vulkan/lib/libvulkan.so.1}
    # Ahead of the system's validation layer, which may be too old for these modules.
    export VK_ADD_LAYER_PATH=${VK_ADD_LAYER_PATH:+$VK_ADD_LAYER_PATH:}$vulkan/share/vulkan/explicit_layer.d
    PATH=$vulkan/bin:$PATH
    if conda_libstdcxx_is_newer; then export LD_LIBRARY_PATH=$vulkan/cxx${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}; fi
  fi
  export PATH=$venv/bin:$PATH
  unset PYTHONDONTWRITEBYTECODE # a module is compiled at its first import, since most are never imported
}
