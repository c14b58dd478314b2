/*
 * This header has the recorder's account of which launches were observed, and why others were not.
 * Under `texdump check` it lies in the file of counters, so it outlasts the process.
 */
#ifndef TD_COVERAGE_H
#define TD_COVERAGE_H

#include <stdint.h>

/* These say why a launch ran the program's own code. text/coverage.py has their words. */
enum td_unobserved {
    TD_UNOBSERVED_NOT,
    TD_UNOBSERVED_OBSTACLE, /* The kernel has no twin. The detail numbers the debugger's answer. */
    TD_UNOBSERVED_CUBIN,    /* Its module was loaded from a cubin. */
    TD_UNOBSERVED_UNSEEN_LOAD,
    TD_UNOBSERVED_NO_SITES,
    TD_UNOBSERVED_UNRELATED, /* Nothing suggests that it has to do with a texture. */
    TD_UNOBSERVED_BUSY,      /* Its twin could not be loaded, since the GPU did not become idle. */
    TD_UNOBSERVED_CAPTURE,
    TD_UNOBSERVED_REGISTERS,
    TD_UNOBSERVED_COMPILER,    /* The driver would use a PTX compiler of another release. */
    TD_UNOBSERVED_LOAD_FAILED, /* The detail is the driver's error, as it is for the next. */
    TD_UNOBSERVED_REFUSED,
    TD_UNOBSERVED_VARIABLE,
    TD_UNOBSERVED_OVERLAP, /* Its twin has copies of variables, and was at work in another stream.
                            */
    TD_UNOBSERVED_CONTEXT, /* It is in a green context, or in a stream of another context. */
    TD_UNOBSERVED_NO_ROOM,
    TD_UNOBSERVED_MEMORY, /* The program might have missed the device memory that it would take. */
    TD_UNOBSERVED_NO_DEBUGGER,
    TD_UNOBSERVED_CUDA_GDB,
    TD_UNOBSERVED_GRAPH,      /* Its graph cannot be cloned. The detail is an enum td_whole. */
    TD_UNOBSERVED_UNFINISHED, /* Its twin ran, but its notes never arrived. */
};

struct td_why_unobserved {
    uint32_t reason; /* enum td_unobserved */
    uint32_t detail;
};

enum td_coverage_limit {
    TD_COVERED_KERNELS = 256,
    TD_COVERED_TEXT = 0x10000,
};

struct td_kernel_coverage {
    uint64_t launches;
    uint64_t observed;
    uint32_t symbol;              /* an offset in `symbols` */
    struct td_why_unobserved why; /* for the last launch that was to be observed, and was not */
};

struct td_coverage {
    uint64_t observed; /* launches; that of a graph counts once */
    uint32_t last_kernel;
    uint32_t text_bytes;
    /* The first stands for the kernels that have no name, or for which there is no room. */
    struct td_kernel_coverage kernels[TD_COVERED_KERNELS];
    char symbols[TD_COVERED_TEXT];
};

#endif
