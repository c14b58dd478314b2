# shellcheck shell=bash
# Gets what is missing: installed, or without root unpacked into the build folder, or else named.

deps=${build:?}/deps
apt_updated=
declare -A debian_names=(
    [stb]=libstb-dev [isa-l]=libisal-dev [openexr]=libopenexr-dev [zlib]=zlib1g-dev
    [lz4-c]=liblz4-dev [zstd]=libzstd-dev [libtiff]=libtiff-dev [minizip]=libminizip-dev
    [cmocka]=libcmocka-dev
)

# Last, so that what the user has comes first.
export PATH=$PATH:$build/tools/bin:$deps/conda/bin
export CMAKE_PREFIX_PATH=${CMAKE_PREFIX_PATH:+$CMAKE_PREFIX_PATH:}$deps/root/usr:$deps/conda

# wrap NAME PROGRAM [LIBRARY_PATH]: puts one program on the PATH, and nothing beside it.
wrap() {
    mkdir -p "$build/tools/bin"
    {
        echo '#!/usr/bin/env bash'
        [[ ! ${3:-} ]] || echo "export LD_LIBRARY_PATH=\${LD_LIBRARY_PATH:+\$LD_LIBRARY_PATH:}${3@Q}"
        echo "exec ${2@Q} \"\$@\""
    } >"$build/tools/bin/$1"
    chmod +x "$build/tools/bin/$1"
    PATH=$build/tools/bin:$PATH
}

# apt_install APT_GET... -- ARGUMENT...
apt_install() {
    local apt_get=()
    while [[ $1 != -- ]]; do
        apt_get+=("$1")
        shift
    done
    if [[ $apt_updated != "${apt_get[*]}" ]]; then
        "${apt_get[@]}" -qq -o Acquire::Retries=0 -o Acquire::http::Timeout=15 update || true
        apt_updated=${apt_get[*]}
    fi
    "${apt_get[@]}" -qq install -y --no-install-recommends "${@:2}" >/dev/null
}

# try_install PACKAGE...: for the whole machine, so only as root or if sudo is asked for.
try_install() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=120)
    has apt-get || return
    if ((EUID == 0)); then
        say "installing $*"
    else
        [[ ${TEXDUMP_SUDO:-} == 1 ]] && has sudo || return
        say "installing $* with sudo"
        command=(sudo "${command[@]}")
    fi
    apt_install "${command[@]}" -- "$@"
}

# A library comes along even if it is installed, since its headers' package looks for it close by.
try_unpack() {
    local state=(-o "Dir::State::Lists=$deps/lists" -o "Dir::Cache=$deps/cache" -o Debug::NoLocking=1)
    local libraries package
    has apt-get || return
    say "unpacking $* into $deps"
    mkdir -p "$deps/lists/partial" "$deps/cache/archives/partial"
    apt_install apt-get "${state[@]}" -- --download-only --reinstall "$@" || return
    mapfile -t libraries < <(apt-cache "${state[@]}" depends --recurse --important "$@" |
        grep -E '^(lib|python3-)(openexr|imath|isal|lz4|zstd|tiff|minizip|cmocka)')
    apt_install apt-get "${state[@]}" -- --download-only --reinstall "${libraries[@]}" || return
    for package in "$deps"/cache/archives/*.deb; do
        dpkg-deb --extract "$package" "$deps/root" || return
    done
}

# provide NAME...: each is a program's package, or a library as CMake and conda-forge name it.
provide() {
    local name packages=() conda=()
    for name; do
        packages+=("${debian_names[$name]:-$name}")
        [[ $name == stb ]] || conda+=("${name/python3/python}")
    done
    try_install "${packages[@]}" || try_unpack "${packages[@]}" && return
    say "missing: $*. Install them, set TEXDUMP_SUDO=1, or do this, which needs no root, and try again:"
    local verb=create
    [[ ! -d $deps/conda/conda-meta ]] || verb=install
    ((${#conda[@]} == 0)) ||
        printf '    conda %s -p %q -c conda-forge %s\n' $verb "$deps/conda" "${conda[*]}" >&2
    [[ " $* " != *" stb "* ]] ||
        printf '    git clone https://github.com/nothings/stb %q\n' "$deps/root/usr/include/stb" >&2
    exit 1
}

# need PROGRAM[=PACKAGE]...
need() {
    local pair program missing=() libraries
    for pair; do
        has "${pair%=*}" || missing+=("${pair#*=}")
    done
    ((${#missing[@]})) || return 0
    provide "${missing[@]}"
    libraries=$deps/root/usr/lib/$(uname -m)-linux-gnu
    libraries+=:$deps/root/lib/${libraries##*/}:$deps/root/usr/lib
    for program in "${@%=*}"; do
        has "$program" || wrap "$program" "$deps/root/usr/bin/$program" "$libraries"
    done
}

# want PROGRAM[=PACKAGE]...
want() {
    local pair
    for pair; do
        has "${pair%=*}" || try_install "${pair#*=}" || do_without "${pair#*=}"
    done
}

# conda_create PREFIX PACKAGE...
conda_create() {
    local conda
    conda=$(command -v micromamba || command -v mamba || command -v conda) || return
    say "installing ${*:2} in $1"
    "$conda" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}"
}
