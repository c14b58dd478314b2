/*
 * This header describes two tables of the journal that make up for calls which an old driver lacks.
 * The table of code is kept before CUDA 12.4 (driver 550), where no call gives a kernel's
 * parameters. It is also kept while launches are observed, though the head then does not point to
 * it. The list of streams is kept before CUDA 12.5 (driver 555), where no event can be
 * recorded for a whole context. What journal.h says of reading the journal holds for these too.
 */
#ifndef TD_OLD_DRIVERS_H
#define TD_OLD_DRIVERS_H

#include "protocol.h"

#include <stdbool.h>

enum td_old_driver_limit {
    TD_CODE_ENTRIES = 0x40000,
    TD_CODE_BUCKETS = 0x10000,
    TD_LISTED_STREAMS = 1024,
    TD_MOST_RECORDED_PARAMETERS = 256,
};

/* This says where a loaded cubin, PTX text or fatbin is. It has no bytes if that is not known. */
struct td_kept_image {
    uint64_t address, bytes;
    /* This lists the addresses of the fatbins that it was linked from, up to a 0. It may be 0. */
    uint64_t units;
    bool is_copy : 1;    /* The recorder has mapped this memory. */
    bool forces_ptx : 1; /* CUDA_FORCE_PTX_JIT was set. */
    bool is_cubin : 1;
};

/* An entry describes a CUmodule, a CUlibrary, a CUfunction or a CUkernel. */
struct td_code_entry {
    uint64_t handle;            /* 0 once it has gone */
    uint64_t context;           /* 0 for a CUlibrary or a CUkernel, which belong to none */
    uint32_t older;             /* the index of the next entry in its bucket */
    uint32_t owner;             /* the index of the entry that was loaded, which may be its own */
    uint64_t symbol;            /* the address of a kernel's symbol */
    uint32_t symbol_bytes;      /* with the final 0 */
    struct td_kept_image image; /* of an owner */
    /* Only the recorder reads the rest. */
    uint64_t blocks;     /* the address of an owner's storage */
    uint64_t parameters; /* the address of the debugger's answer, if that gave them */
    uint64_t serial;     /* This numbers an owner among all loads. */
    uint32_t refusal;   /* This numbers the debugger's reason why an owner has no twins, or is 0. */
    uint32_t next_part; /* This links an owner and all that has been looked up in it. */
    uint16_t parameter_count;
    bool was_answered : 1;
};

struct td_code_table {
    uint32_t buckets[TD_CODE_BUCKETS];             /* the newest entry whose handle has this hash */
    struct td_code_entry entries[TD_CODE_ENTRIES]; /* The first is not used. */
};

enum td_answer {
    TD_ANSWER_NONE, /* No debugger was there. */
    TD_ANSWER_KNOWN,
    TD_ANSWER_UNKNOWN,
};

/* Under `texdump check`, the recorder shows this to the debugger, which fills in the last three. */
struct td_kernel_question {
    uint64_t function;
    uint32_t architecture; /* of the GPU; 90 for compute capability 9.0 */
    uint32_t answer;       /* enum td_answer */
    uint32_t count;
    struct td_parameter parameters[TD_MOST_RECORDED_PARAMETERS];
};

/*
 * This is a non-blocking stream. With a context but no handle, it stands for the streams that were
 * destroyed there while they may have had work. With neither, it is a free place.
 */
struct td_listed_stream {
    uint64_t handle, context;
    uint64_t queued, awaited; /* when it was last given work, and when the last wait for it began */
};

struct td_stream_list {
    uint32_t count;
    bool lacks_some : 1;
    struct td_listed_stream items[TD_LISTED_STREAMS];
};

#endif
