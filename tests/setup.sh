# shellcheck shell=bash
# The set-up behind ./run. Each step looks first, so a machine that has everything needs no network.

build=${TEXDUMP_BUILD_DIR:?}
python=python3
apt_updated=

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
    say "cannot install $1, so the tests that need it are skipped"
}

has() {
    command -v "$1" >/dev/null
}

apt_get() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@")
    ((EUID == 0)) || command=(sudo "${command[@]}")
    "${command[@]}"
}

try_apt_install() {
    has apt-get && { ((EUID == 0)) || has sudo; } || return
    say "installing $*"
    if [[ ! $apt_updated ]]; then
        apt_updated=yes
        apt_get -o Acquire::Retries=0 -o Acquire::http::Timeout=15 update || true
    fi
    apt_get install -y --no-install-recommends "$@" >/dev/null
}

apt_install() {
    try_apt_install "$@" || die "install these Debian packages, or their equivalents: $*"
}

# need PROGRAM=PACKAGE...
need() {
    local pair missing=()
    for pair; do
        has "${pair%=*}" || missing+=("${pair#*=}")
    done
    ((${#missing[@]} == 0)) || apt_install "${missing[@]}"
}

# want PROGRAM=PACKAGE...
want() {
    local pair
    for pair; do
        has "${pair%=*}" || try_apt_install "${pair#*=}" || do_without "${pair#*=}"
    done
}

try_configure() {
    local options=(-DBUILD_TESTING=ON)
    [[ ${CI:-} != true ]] || options+=(-DTEXDUMP_CUDA_PROGRAMS=ON)
    cmake -S . -B "$build" "${options[@]}" >"$build/configure.log" 2>&1
}

# CMake is the judge of what is missing, since it also looks where CMAKE_PREFIX_PATH says.
configure() {
    need cc=build-essential c++=build-essential cmake=cmake python3=python3
    if has ninja; then
        export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
    else
        need make=make
    fi
    mkdir -p "$build"
    try_configure && return
    if ! grep -qE 'Could NOT find CUDAToolkit|Could not find .?nvcc' "$build/configure.log"; then
        apt_install libstb-dev libisal-dev libopenexr-dev zlib1g-dev
        try_configure && return
    fi
    cat "$build/configure.log" >&2
    die "CMake failed. If it misses the CUDA Toolkit (12.0 or later), set CUDAToolkit_ROOT"
}

need_cmocka() {
    grep -q '^CMOCKA_.*NOTFOUND' "$build/CMakeCache.txt" || return 0
    apt_install libcmocka-dev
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
        python3 -c 'import ensurepip' 2>/dev/null || try_apt_install python3-venv || return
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
    mkdir -p "$build/tools/bin"
    printf '#!/usr/bin/env bash\nexec %q "$@"\n' "$1" >"$build/tools/bin/cuda-gdb"
    chmod +x "$build/tools/bin/cuda-gdb"
    PATH=$build/tools/bin:$PATH
}

want_cuda_gdb() {
    local prefix=$build/tools/cuda-gdb toolkit conda
    toolkit=$(sed -n 's/^CUDAToolkit_BIN_DIR:[A-Z]*=//p' "$build/CMakeCache.txt")
    cuda_gdb_works cuda-gdb || use_cuda_gdb "$toolkit/cuda-gdb" ||
        use_cuda_gdb "$prefix/bin/cuda-gdb" && return
    if conda=$(command -v micromamba || command -v mamba || command -v conda); then
        say "installing cuda-gdb in $prefix"
        "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
            'cuda-gdb=13.2.20=py311*' && use_cuda_gdb "$prefix/bin/cuda-gdb" && return
    fi
    do_without "a cuda-gdb with Python (that takes micromamba, mamba or conda)"
    export TEXDUMP_DEBUGGERS=${TEXDUMP_DEBUGGERS:-gdb}
}
