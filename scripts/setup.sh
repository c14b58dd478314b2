# shellcheck shell=bash
# The set-up behind ./run. Each step looks first, so a machine that has everything needs no network.

build=${TEXDUMP_BUILD_DIR:?}
python=python3

say() {
    echo "run: $*" >&2
}

die() {
    say "$@"
    exit 1
}

# For what only some tests need. CI must not lose tests quietly.
do_without() {
    [[ ${CI:-} != true ]] || die "cannot install $1"
    say "skipping the tests that need $1, which cannot be installed (TEXDUMP_SUDO=1 allows sudo)"
}

has() {
    command -v "$1" >/dev/null
}

# shellcheck source=scripts/packages.sh
source scripts/packages.sh

try_configure() {
    local options=(-DBUILD_TESTING=ON -UTEXDUMP_CUDA_PROGRAMS -DTEXDUMP_WERROR=OFF)
    [[ ${CI:-} != true ]] || options+=(-DTEXDUMP_CUDA_PROGRAMS=ON -DTEXDUMP_WERROR=ON)
    cmake -S . -B "$build" "${options[@]}" "$@" >"$build/configure.log" 2>&1
}

# configure [CMAKE_OPTION...]
# CMake is the judge of what is missing, since it also looks where CMAKE_PREFIX_PATH says.
configure() {
    local missing
    mkdir -p "$build"
    { has "${CC:-cc}" && has "${CXX:-c++}"; } || try_install build-essential ||
        die "install a C and a C++ compiler, or name them in CC and CXX"
    need cmake python3
    if has ninja; then
        [[ -f $build/CMakeCache.txt ]] || export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
    else
        need make
    fi
    try_configure "$@" && return
    read -ra missing < <(sed -n 's/^ *Missing libraries://p' "$build/configure.log") || true
    if [[ ${missing[*]} ]]; then
        provide "${missing[@]}"
        try_configure "$@" && return
    fi
    cat "$build/configure.log" >&2
    ! grep -qE 'Could NOT find CUDAToolkit|Could not find .?nvcc' "$build/configure.log" ||
        die "install the CUDA Toolkit 12.0 or later, or name its folder in CUDAToolkit_ROOT"
    die "CMake failed, as above"
}

need_cmocka() {
    grep -q '^CMOCKA_.*NOTFOUND' "$build/CMakeCache.txt" || return 0
    provide cmocka
    configure '-UCMOCKA_*'
}

want_opencv() {
    grep -q '^OPENCV_.*NOTFOUND' "$build/CMakeCache.txt" || return 0
    try_install libopencv-core-dev || do_without libopencv-core-dev
    configure
}

# Programs that use these must run under texdump as they do without it.
want_libraries_for_tests() {
    local missing=()
    [[ $("${CC:-cc}" -print-file-name=libjemalloc.so.2) == /* ]] || missing+=(libjemalloc2)
    ! grep -qE '^OPENGL_(EGL_INCLUDE_DIR|opengl_LIBRARY):.*NOTFOUND' "$build/CMakeCache.txt" ||
        missing+=(libegl-dev libopengl-dev libgl-dev)
    ! grep -q '^Vulkan_INCLUDE_DIR:.*NOTFOUND' "$build/CMakeCache.txt" || missing+=(libvulkan-dev)
    ((${#missing[@]})) || return 0
    try_install "${missing[@]}" || do_without "${missing[*]}"
    configure
}

# satisfies PYTHON REQUIREMENTS...
satisfies() {
    "$1" - "${@:2}" 2>/dev/null <<'END'
import fileinput, importlib.metadata

for line in fileinput.input():
    name, _, pinned = line.partition("#")[0].strip().partition("==")
    if name:
        installed = importlib.metadata.version(name)
        assert pinned in ("", installed)
END
}

pip_install() {
    local venv=$build/venv
    if [[ ! -x $venv/bin/pip ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || try_install python3-venv || return
        python3 -m venv --system-site-packages "$venv" || return
    fi
    say "installing $1 in $venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --retries 1 -r "$1"
}

# need_python REQUIRED [OPTIONAL]: sets $python to an interpreter that has these requirements.
need_python() {
    local candidate
    for candidate in python3 "$build/venv/bin/python"; do
        python=$candidate
        satisfies "$python" "$@" && return
    done
    if ! satisfies "$python" "$1" && ! pip_install "$1"; then
        python=python3
        satisfies "$python" "$1" || die "cannot install the Python packages in $1"
    fi
    [[ ! ${2:-} ]] || pip_install "$2" || do_without "the Python packages in $2"
}

cuda_gdb_works() {
    [[ $(timeout 60 "$1" -nx -batch -ex 'python print(6 * 7)' 2>/dev/null </dev/null) == *42* ]]
}

# Only cuda-gdb goes on the PATH: its environment also holds a gdb and a Python.
use_cuda_gdb() {
    cuda_gdb_works "$1" || return
    wrap cuda-gdb "$1"
}

want_cuda_gdb() {
    local prefix=$build/tools/cuda-gdb toolkit
    toolkit=$(sed -n 's/^CUDAToolkit_BIN_DIR:[A-Z]*=//p' "$build/CMakeCache.txt")
    cuda_gdb_works cuda-gdb || use_cuda_gdb "$toolkit/cuda-gdb" ||
        use_cuda_gdb "$prefix/bin/cuda-gdb" && return
    conda_create "$prefix" 'cuda-gdb=13.2.20=py311*' && use_cuda_gdb "$prefix/bin/cuda-gdb" && return
    do_without "a cuda-gdb with Python (that takes micromamba, mamba or conda)"
    export TEXDUMP_DEBUGGERS=${TEXDUMP_DEBUGGERS:-gdb}
}
