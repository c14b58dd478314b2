#!/usr/bin/env bash
# Compiles nvrtc_kernels/noting.cu to noting.ptx, which is committed so that a build needs no nvcc.
# The digest in its first lines lets a test tell that it is out of date.
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/.."
code=$("${NVCC:-nvcc}" -ptx -rdc=true -arch=compute_75 -Idriver nvrtc_kernels/noting.cu -o /dev/stdout)
{
    echo "// scripts/compile-noting.sh has made this from noting.cu. Do not edit it."
    echo "// Sources: $(cat nvrtc_kernels/noting.{cu,h} driver/observation.h | sha256sum | cut -c-16)"
    sed -E 's:\s*//.*::; s/\s+/ /g; s/ $//; /^$/d' <<<"$code"
} >nvrtc_kernels/noting.ptx
