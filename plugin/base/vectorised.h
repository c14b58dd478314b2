/* This header lets a hot loop use AVX2 where the CPU has it, with no special build. */
#ifndef TD_VECTORISED_H
#define TD_VECTORISED_H

/* Compiles a static function once for each instruction set; the loader picks one. */
#ifdef __x86_64__
#define TD_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define TD_VECTORISED
#endif

#endif
