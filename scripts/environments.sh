# shellcheck shell=bash
# Sourced by the other scripts. Each need_* function installs one thing, unless it is installed already. System
# packages come from apt. Everything else comes from PyPI or conda-forge, and goes in a cache outside the checkout.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/torchprof
tools=$cache/tools
mapfile -t torch_versions <"$root/scripts/torch-versions.txt"
newest_torch=${torch_versions[-1]}
# This release uses the old std::string ABI.
old_abi_torch=2.4.1
# conda-forge's later builds, and Debian's, have no static archive.
static_isal=isa-l=2.29.0
# These settings let the test of `pip wheel` reuse the main build's objects, although it builds a copy of the
# checkout and Python may set LC_CTYPE. In depend mode, a cache miss does not run the preprocessor twice.
export CCACHE_BASEDIR=$root CCACHE_DEPEND=1 CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime,locale

fail() {
  echo "${0##*/}: $*" >&2
  exit 2
}

# optional CONSEQUENCE COMMAND... runs an installation that may fail. With REQUIRE_ALL set, it must succeed.
optional() {
  local status
  # In a condition, bash would ignore `set -e` throughout the command.
  set +e
  (set -e && "${@:2}")
  status=$?
  set -e
  ((status)) || return 0
  [[ -z ${REQUIRE_ALL-} ]] || fail "\`${*:2}\` failed, and REQUIRE_ALL is set."
  echo "${0##*/}: \`${*:2}\` failed, so $1." >&2
}

need_packages() {
  local missing=() package sudo=()
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get, so the equivalents of these packages must be installed already: $*" >&2
    return
  fi
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID)); then
    command -v sudo >/dev/null || fail "installing these packages needs root or sudo: ${missing[*]}"
    sudo=(sudo)
  fi
  echo "Installing with apt: ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq
  # apt would replace a virtual package by its provider. On Ubuntu, chromium's provider only installs a snap.
  for package in "${missing[@]}"; do
    [[ $(apt-cache show "$package" 2>/dev/null) ]] || fail "this distribution has no package named $package."
  done
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# check_version PROGRAM MINIMUM
check_version() {
  local found
  found=$("$1" --version | grep -oE '[0-9]+(\.[0-9]+)+' | sed -n 1p) || fail "$1 $2 or later is needed."
  printf '%s\n' "$2" "$found" | sort -CV || fail "$1 $2 or later is needed, and this system has $found."
}

# Every script calls this first, so that an unsuitable machine is refused before any large download.
need_compiler() {
  [[ $(uname -sm) =~ ^Linux\ (x86_64|aarch64)$ ]] || fail "torchprof needs Linux on x86-64 or AArch64, and this is $(uname -sm)."
  need_packages ca-certificates git g++ ccache cmake ninja-build python3-venv \
    libfmt-dev rapidjson-dev zlib1g-dev libcli11-dev libgtest-dev
  check_version "${CXX:-g++}" 12
  check_version cmake 3.24
  check_version python3 3.11
  optional "CMake will fetch cpp-httplib from GitHub" need_conda httplib --no-deps cpp-httplib=0.43.2
  optional "traces will be compressed by zlib, which is slower" need_conda isa-l --no-deps "$static_isal"
}

# uv shares NVIDIA's libraries between environments, which saves tens of gigabytes over pip.
uv() {
  if [[ ! -x $tools/bin/uv ]]; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install -q uv
  fi
  UV_SYSTEM_CERTS=1 "$tools/bin/uv" -q "$@"
}

# Neither apt nor PyPI has micromamba. So py-rattler, the conda project's installer library, gets it from conda-forge.
micromamba() {
  local program
  program=$(type -P micromamba) || program=$cache/micromamba/bin/micromamba
  if [[ ! -x $program ]]; then
    uv pip install -p "$tools" py-rattler==0.28.0
    "$tools/bin/python" - "$cache/micromamba" <<'PYTHON'
import asyncio, os, sys, rattler
packages = asyncio.run(rattler.solve(["conda-forge"], ["micromamba >=2,<3"], virtual_packages=rattler.VirtualPackage.detect()))
asyncio.run(rattler.install(packages, sys.argv[1], show_progress=False))
os._exit(0)  # rattler's threads must not run while the interpreter shuts down
PYTHON
  fi
  "$program" "$@"
}

# need_conda NAME PACKAGE... installs conda-forge's packages in $cache/NAME, and leaves no folder if that fails.
need_conda() {
  local home=$cache/$1
  [[ ! -d $home ]] || return 0
  # shellcheck disable=SC2064  # `home` is out of scope by the time that the trap runs
  (
    trap "rm -rf ${home@Q}" EXIT
    micromamba create -q -y -p "$home" --override-channels -c conda-forge "${@:2}" >/dev/null
    trap - EXIT
  )
}

# need_python VERSION takes a version such as 3.14, or 3.14t for the free-threaded build.
need_python() {
  local abi=cp${1/./}
  # conda-forge's builds have had the ABI in their names since there has been a choice.
  [[ $1 != 3.1[0-2] ]] || abi=cpython
  need_conda "python-$1" "python=${1%t}.*=*_$abi"
}

need_tools() { uv pip install -p "$tools" -r "$root/tests/requirements.txt"; }

# Before version 22, clang-tidy also searches the standard library's headers, and takes twice as long.
need_clang_tidy() { need_conda clang-tidy clang-tools=22.1 clang-22=22.1; }

# need_torch VERSION [PACKAGE...] makes the virtual environment $cache/torch-VERSION.
need_torch() {
  local version=$1 home=$cache/torch-$1 python=python3 companions=(numpy setuptools)
  [[ $version != 2.[12].* ]] || companions=('numpy<2' 'setuptools<70')
  if [[ ! -x $home/bin/python ]]; then
    mkdir -p "$cache"
    (($(df --output=avail -BG "$cache" | tr -dc 0-9) >= 8)) || fail "PyTorch $version needs 8 GB free in $cache."
    # Older releases have no wheels for a recent Python, and every release has wheels for 3.11.
    if [[ $version != "$newest_torch" && $(python3 --version) != "Python 3.11."* ]]; then
      need_python 3.11
      python=$cache/python-3.11/bin/python
    fi
    echo "Installing PyTorch $version in $home" >&2
    uv venv -p "$python" "$home"
  fi
  uv pip install -p "$home" "torch==$version" "${companions[@]}" "${@:2}"
}

newest_package() { echo "$cache/torch-$newest_torch"/lib/python*/site-packages/"$1"; }

# need_sdk PACKAGE PLUGIN VERSION [PACKAGE...] makes $cache/PACKAGE: a Flyte SDK that imports the newest PyTorch
# from that release's environment. tests/support/flyte_pod.py takes torch.pth to mean that the SDK is complete.
need_sdk() {
  local home=$cache/$1 site
  [[ -x $home/bin/python ]] || uv venv -p "$cache/torch-$newest_torch/bin/python" "$home"
  uv pip install -p "$home" "$1==$3" "${@:4}"
  uv pip install -p "$home" --no-deps "$2==$3"
  site=$(echo "$home"/lib/python*/site-packages)
  dirname "$(newest_package torch)" >"$site/torch.pth"
}

# These packages stay out of PyTorch's environment, because transformers behaves differently once it finds accelerate.
need_third_party() {
  need_packages python3-dev # Inductor compiles extension modules
  need_torch "$newest_torch" transformers
  uv pip install -p "$cache/torch-$newest_torch" --target "$cache/third-party" --no-deps \
    -r "$root/tests/third_party/requirements.txt"
  uv pip install -p "$cache/torch-$newest_torch" --target "$cache/serving" \
    -r "$root/tests/third_party/serving-requirements.txt"
  optional "the tests that load distilgpt2 will be skipped" need_distilgpt2
}

# Downloads the model into Hugging Face's own cache. The link tells the tests that the download is complete.
need_distilgpt2() {
  [[ ! -e $cache/distilgpt2 ]] || return 0
  local download='import huggingface_hub as hub
print(hub.snapshot_download("distilbert/distilgpt2", allow_patterns=["*.txt", "*.safetensors", "[ctvg]*.json"],
                            ignore_patterns="*/*"))' folder
  folder=$(HF_HUB_DISABLE_PROGRESS_BARS=1 "$cache/torch-$newest_torch/bin/python" -c "$download")
  ln -sfn "$folder" "$cache/distilgpt2"
}

# Everything that scripts/test uses. A test whose optional part is missing skips, and gives the reason.
need_test_environment() {
  local cupti
  need_compiler
  need_packages util-linux mount hostname iproute2 procps musl
  need_tools
  need_third_party
  # The decoder is checked against each of these. Later releases crash without a driver.
  for cupti in nvidia-cuda-cupti-cu11==11.8.87 nvidia-cuda-cupti-cu12=={12.1.105,12.9.79} nvidia-cuda-cupti==13.0.85; do
    uv pip install -p "$tools" --target "$cache/cupti/${cupti#*==}" "$cupti"
  done
  optional "the browser tests will be skipped" need_packages chromium fonts-dejavu-core
  optional "the container tests will be skipped" need_packages podman runc
  optional "the MPI tests will be skipped" need_packages openmpi-bin mpich
  optional "the Slurm tests will be skipped" need_packages slurmctld slurmd slurm-client
  optional "the test on glibc 2.17 will be skipped" need_conda glibc-2.17 --no-deps sysroot_linux-64=2.17
  optional "the S3 tests will be skipped" need_conda seaweedfs seaweedfs=4.18
  optional "Flyte 2's tests will be skipped" need_sdk flyte flyteplugins-pytorch 2.12.1
  optional "flytekit's tests will be skipped" need_sdk flytekit flytekitplugins-kfpytorch 1.16.31 kubernetes==37.0.3
  optional "the tests on the old std::string ABI will be skipped" need_torch "$old_abi_torch"
}

# configure PRESET [CMAKE OPTION...]
configure() {
  local options=(--log-level=WARNING -DCMAKE_CXX_COMPILER_LAUNCHER="$(command -v ccache)")
  # Each compiler has warnings of its own, and those of a compiler that nobody has tried must not stop the build.
  [[ $("${CXX:-g++}" -dumpversion) == 1[24] ]] || options+=(-DCMAKE_COMPILE_WARNING_AS_ERROR=OFF)
  cmake -S "$root" --preset "$1" "${options[@]}" "${@:2}" >/dev/null
}

# build PRESET [CMAKE BUILD OPTION...] builds into build/PRESET, including the C++ programs that need LibTorch.
# Two scripts that run at once take turns.
build() (
  mkdir -p "$root/build"
  exec 9>"$root/build/$1.lock"
  flock 9
  # With nvidia-cuda-crt, the CUDA packages that PyTorch depends on hold all the headers that the library needs.
  need_torch "$newest_torch" 'nvidia-cuda-crt==13.2.*'
  configure "$1" -DTORCHPROF_LIBTORCH="$(newest_package torch)" \
    -DTORCHPROF_CUDA_INCLUDE="$(newest_package nvidia)/cu13/include"
  cmake --build "$root/build/$1" "${@:2}"
)

# run_pytest ARGUMENT... runs one worker on each core, up to eight.
run_pytest() { "$tools/bin/pytest" -n "$(($(nproc) < 8 ? $(nproc) : 8))" "$@"; }

arm_root=$cache/arm/root

# Debian's cross-compiler, and its arm64 packages unpacked into a folder. The system's own apt state is untouched.
need_arm_root() {
  need_packages g++-aarch64-linux-gnu
  [[ ! -e $arm_root/complete ]] || return 0
  local state=$cache/arm/apt package
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$state"
    -o Dir::State::status="$state/status" -o Dir::Cache="$state" -o Debug::NoLocking=1 -o APT::Sandbox::User=root)
  mkdir -p "$state"/{lists,archives}/partial "$arm_root"
  touch "$state/status"
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends python3 libstdc++6 libgomp1 zlib1g-dev >/dev/null
  for package in "$state"/archives/*.deb; do dpkg-deb -x "$package" "$arm_root"; done
  touch "$arm_root/complete"
}

# build_for_arm TARGET COMPILER_FLAGS [LINKER_FLAGS] cross-compiles into build/arm.
build_for_arm() {
  need_arm_root
  need_torch "$newest_torch" 'nvidia-cuda-crt==13.2.*'
  configure arm -DCMAKE_CXX_FLAGS="$2" -DCMAKE_{SHARED,EXE}_LINKER_FLAGS="${3-}" \
    -DTORCHPROF_CUDA_INCLUDE="$(newest_package nvidia)/cu13/include" \
    -DZLIB_LIBRARY="$arm_root/usr/lib/aarch64-linux-gnu/libz.a" -DZLIB_INCLUDE_DIR=/usr/include \
    -Dfmt_DIR="/usr/lib/$(uname -m)-linux-gnu/cmake/fmt"
  cmake --build "$root/build/arm" --target "$1"
}
