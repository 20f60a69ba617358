# shellcheck shell=bash
# Sourced by the other scripts: installs what they need, once. Virtual environments are large, so they
# live in a cache outside the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/torchprof
tools=$cache/tools
mapfile -t torch_versions <"$root/scripts/torch-versions.txt"
newest_torch=${torch_versions[-1]}
# conda-forge's later builds, and Debian's, have no static archive.
static_isal=isa-l=2.29.0
# So that the tests of `pip install` reuse the main build's objects, although they build a fresh copy elsewhere
# and Python may set LC_CTYPE. In depend mode a miss does not run the preprocessor twice.
export CCACHE_BASEDIR=$root CCACHE_DEPEND=1 CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime,locale

need_packages() {
  local missing=() package sudo=()
  if ! command -v apt-get >/dev/null; then
    echo "No apt-get here; assuming that the equivalents of these are installed: $*" >&2
    return
  fi
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
}

need_compiler() {
  need_packages g++ ccache cmake ninja-build python3-venv libfmt-dev rapidjson-dev zlib1g-dev libcli11-dev libgtest-dev
  # Without micromamba, CMake fetches it from GitHub.
  if [[ ! -f $cache/httplib/include/httplib.h ]] && command -v micromamba >/dev/null; then
    micromamba create -q -y --no-deps -p "$cache/httplib" -c conda-forge cpp-httplib=0.43.2 >/dev/null
  fi
  if [[ ! -f $cache/isa-l/lib/libisal.a ]] && command -v micromamba >/dev/null; then
    micromamba create -q -y --no-deps -p "$cache/isa-l" -c conda-forge "$static_isal" >/dev/null
  fi
}

# uv rather than pip: it shares NVIDIA's libraries between environments, which saves tens of gigabytes.
uv() {
  if [[ ! -x $tools/bin/uv ]]; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install -q uv
  fi
  UV_SYSTEM_CERTS=1 "$tools/bin/uv" -q "$@"
}

need_tools() {
  uv pip install -p "$tools" -r "$root/tests/requirements.txt"
}

# Before version 22, clang-tidy also searches the standard library's headers, and takes twice as long.
need_clang_tidy() {
  if [[ ! -x $cache/clang-tidy/bin/clang-tidy ]]; then
    command -v micromamba >/dev/null || { echo "clang-tidy 22 comes from conda-forge: install micromamba." >&2 && exit 2; }
    micromamba create -q -y -p "$cache/clang-tidy" -c conda-forge 'clang-tools=22.1' 'clang-22=22.1' >/dev/null
  fi
}

# An engine, and real C libraries that torchprof cannot be loaded with.
need_containers() {
  need_packages podman runc musl
  if [[ ! -d $cache/glibc-2.17 ]] && command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$cache/glibc-2.17" -c conda-forge --no-deps 'sysroot_linux-64=2.17' >/dev/null
  fi
}

# need_torch VERSION [PACKAGE...] makes $cache/torch-VERSION.
need_torch() {
  local version=$1 companions=(numpy setuptools)
  shift
  [[ $version != 2.[12].* ]] || companions=('numpy<2' 'setuptools<70')
  [[ -x $cache/torch-$version/bin/python ]] || uv venv -p python3 "$cache/torch-$version"
  uv pip install -p "$cache/torch-$version" "torch==$version" "${companions[@]}" "$@"
}

# need_sdk PACKAGE PLUGIN VERSION [PACKAGE...] makes $cache/PACKAGE: a Flyte SDK that borrows the newest PyTorch.
need_sdk() {
  local home=$cache/$1 site
  [[ -x $home/bin/python ]] || uv venv -p python3 "$home"
  uv pip install -p "$home" "$1==$3" "${@:4}"
  uv pip install -p "$home" --no-deps "$2==$3"
  site=$(echo "$home"/lib/python*/site-packages)
  dirname "$(newest_package torch)" >"$site/torch.pth"
}

need_flyte() {
  need_sdk flyte flyteplugins-pytorch 2.12.1
  need_sdk flytekit flytekitplugins-kfpytorch 1.16.31 kubernetes==37.0.3
  if [[ ! -x $cache/seaweedfs/bin/weed ]]; then
    command -v micromamba >/dev/null || { echo "The tests' S3 server comes from conda-forge: install micromamba." >&2 && exit 2; }
    micromamba create -q -y -p "$cache/seaweedfs" -c conda-forge 'seaweedfs=4.18' >/dev/null
  fi
}

# Apart from PyTorch's environment, since transformers behaves differently once accelerate is there.
need_third_party() {
  need_torch "$newest_torch" transformers
  uv pip install -p "$cache/torch-$newest_torch" --target "$cache/third-party" --no-deps \
    -r "$root/tests/third_party/requirements.txt"
}

newest_package() { echo "$cache/torch-$newest_torch"/lib/python*/site-packages/"$1"; }

# build PRESET builds into build/PRESET, with the C++ programs that need LibTorch.
build() {
  local preset=$1
  # With this, the CUDA packages that PyTorch depends on hold all the headers that we need.
  need_torch "$newest_torch" 'nvidia-cuda-crt==13.2.*'
  (cd "$root" && cmake --preset "$preset" --log-level=WARNING -DTORCHPROF_LIBTORCH="$(newest_package torch)" \
    -DTORCHPROF_CUDA_INCLUDE="$(newest_package nvidia)/cu13/include" \
    -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache)" >/dev/null &&
    cmake --build --preset "$preset" "${@:2}")
}
