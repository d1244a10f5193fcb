# shellcheck shell=bash
# Sourced by the scripts in tools/: installs what is missing, and drives CMake.
#
#   TYPEFLOW_BUILD_DIR   where to build (default: build/)
#   TYPEFLOW_JOBS        how many programs to run at once (default: one for each core)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${TYPEFLOW_BUILD_DIR:-$root/build}
[[ $build == /* ]] || build=$PWD/$build
jobs=${TYPEFLOW_JOBS:-$(getconf _NPROCESSORS_ONLN)}

have() { command -v "$1" >/dev/null; }

heading() { printf '\n== %s\n' "$*"; }

# install_packages DEBIAN_PACKAGE...
install_packages() {
  (($#)) || return 0
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  if have apt-get && have "${apt[0]}"; then
    heading "Installing $*"
    # Offline, the update fails, but the package cache may still hold what we need.
    "${apt[@]}" update -qq || true
    "${apt[@]}" install -y -qq --no-install-recommends "$@" && return
  fi
  echo "Please install these Debian packages, or your system's equivalents, and run this again: $*" >&2
  echo "For libraries in a prefix of their own, set CMAKE_PREFIX_PATH." >&2
  exit 1
}

# need_programs PROGRAM...   Each is in the Debian package of the same name, or is given as PROGRAM:PACKAGE.
need_programs() {
  local entry missing=()
  for entry; do
    have "${entry%:*}" || missing+=("${entry#*:}")
  done
  install_packages ${missing[@]+"${missing[@]}"}
}

# need_libraries "CMAKE_PACKAGE..." [CMAKE_ARGUMENT...]
# CMake does the looking, with the user's arguments, so whatever the build would find counts as present.
need_libraries() {
  local libraries=$1 probe missing
  shift
  local programs=(cmake)
  have make || programs+=(ninja:ninja-build)
  [[ -n ${CXX:-} || $* == *CMAKE_CXX_COMPILER* ]] || programs+=(c++:g++)
  need_programs "${programs[@]}"
  if have ninja; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi

  probe=$(mktemp -d)
  cmake -S "$root/tools/cmake/probe" -B "$probe" --no-warn-unused-cli -DLIBRARIES="$libraries" "$@" >/dev/null
  missing=$(<"$probe/missing.txt")
  rm -r "$probe"
  # With no apt, CMake fetches what it can, and names the rest.
  # shellcheck disable=SC2086  # One package a word.
  if have apt-get; then install_packages $missing; fi
}

# need_environment PREFIX CONDA_FORGE_PACKAGE...
need_environment() {
  [[ ! -d $1/include ]] || return 0
  if ! have micromamba; then
    echo "Please install micromamba, which is needed to take these from conda-forge: ${*:2}" >&2
    exit 1
  fi
  heading "Installing ${*:2}"
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

# Sets PYTHON to a Python that has the onnx package, unless the user has. Debian's is /usr/bin/python3.
need_onnx() {
  # A mere folder of that name has no origin.
  local probe='import importlib.util, sys; sys.exit(not importlib.util.find_spec("onnx").origin)' python
  for python in ${PYTHON:+"$PYTHON"} python3 /usr/bin/python3; do
    if "$python" -c "$probe" 2>/dev/null; then
      export PYTHON=$python
      return
    elif [[ -n ${PYTHON:-} ]]; then
      echo "PYTHON is $PYTHON, which does not run or lacks the onnx package." >&2
      exit 1
    fi
  done
  install_packages python3-onnx
  export PYTHON=/usr/bin/python3
}

# Debian keeps ONNX's tests in a package of their own.
need_onnx_tests() {
  [[ $PYTHON != /usr/bin/python3 || -d /usr/share/libonnx-testdata ]] || install_packages libonnx-testdata
}

need_cortex_m() {
  need_programs arm-none-eabi-g++:gcc-arm-none-eabi qemu-system-arm
  # The compiler gives back the bare name of a file that it lacks.
  [[ $(arm-none-eabi-g++ -print-file-name=libstdc++_nano.a) == /* ]] || install_packages libstdc++-arm-none-eabi-newlib
}

# What clang needs to build for WebAssembly.
need_wasm() {
  need_programs clang++-19:clang-19 wasm-ld-19:lld-19
  [[ -d /usr/include/wasm32-wasi/c++ ]] ||
    install_packages wasi-libc libc++-19-dev-wasm32 libc++abi-19-dev-wasm32 libclang-rt-19-dev-wasm32
}

# Sets FASHION_MNIST_DIR, unless the user has.
need_fashion_mnist() {
  [[ -z ${FASHION_MNIST_DIR:-} ]] || return 0
  export FASHION_MNIST_DIR=/usr/share/datasets/fashion-mnist
  [[ -f $FASHION_MNIST_DIR/train-images-idx3-ubyte.gz ]] || install_packages dataset-fashion-mnist
}

# configure [CMAKE_ARGUMENT...]
# The scripts share a build tree, so that the examples compile once. Each turns on only the part that it needs.
configure() {
  cmake -S "$root" -B "$build" --log-level=WARNING \
    -DTYPEFLOW_BUILD_EXAMPLES=OFF -DTYPEFLOW_BUILD_TESTS=OFF -DTYPEFLOW_BUILD_BENCHMARKS=OFF "$@"
}

# compile TARGET
compile() { cmake --build "$build" --parallel "$jobs" --target "$1"; }
