/* What the plugin asks of the agent and of the sampler helper, through a mailbox in their memory.
 */
#ifndef TD_PROTOCOL_H
#define TD_PROTOCOL_H

#include "description.h"
#include "fetch_job.h"

enum td_protocol {
    TD_PROTOCOL_VERSION = 1,
    TD_STAGING_BYTES = 0x400000, /* pinned, one for each context */
    TD_SCRATCH_BYTES = 0x80000,  /* after the request in the mailbox */
    TD_HANDLE_LIMIT = 0x100000,  /* the hardware's table has no more entries */
};

enum td_operation {
    TD_OP_CURRENT,   /* -> context: the calling thread's */
    TD_OP_PRIMARIES, /* -> count addresses of active primary contexts, in the scratch */
    TD_OP_DEVICE,    /* context -> gpu */
    TD_OP_DESCRIBE,  /* texture.object and .handle -> texture */
    TD_OP_LIST,      /* handles from cursor to limit -> count descriptions in the scratch, cursor */
    TD_OP_POLL,      /* TD_STATUS_BUSY if the legacy stream has work; harmless to a capture */
    TD_OP_SYNC,      /* waits for the whole context */
    TD_OP_COPY,      /* texture, transfer -> staging */
    TD_OP_LOAD,      /* variant, and its cubin in the scratch */
    TD_OP_FETCH,     /* texture, variant, job -> staging */
    TD_OP_RECOVER,   /* the agent only: undoes what an abandoned request left */
    /* The helper only. */
    TD_OP_COMPILE, /* variant, gpu -> count bytes of cubin in the scratch */
    TD_OP_CREATE,  /* texture, gpu -> the replica's texture, context, staging */
    TD_OP_UPLOAD,  /* texture, transfer, staging */
    TD_OP_DESTROY, /* texture */
    TD_OP_COUNT,
};

enum td_status {
    TD_STATUS_UNANSWERED,
    TD_STATUS_OK,
    TD_STATUS_VERSION,
    TD_STATUS_NO_DRIVER,
    TD_STATUS_NOT_INITIALISED,
    TD_STATUS_OLD_DRIVER,
    TD_STATUS_FAILED, /* see detail */
    TD_STATUS_NOT_FOUND,
    TD_STATUS_FREED,
    TD_STATUS_BUSY,
    TD_STATUS_CAPTURING,
    TD_STATUS_STALLED,
    TD_STATUS_BLOCKED, /* see lock_owner */
    TD_STATUS_NO_KERNEL,
    TD_STATUS_NO_ROOM,
    TD_STATUS_NOT_CURRENT, /* see td_entry */
    TD_STATUS_DEAD_CONTEXT,
};

/*
 * How the agent may make a context current on its thread. While cuda-gdb has a kernel stopped,
 * cuCtxPushCurrent spins until the program resumes.
 */
enum td_entry {
    TD_ENTRY_PUSH,
    TD_ENTRY_NONE,  /* the thread must have it already */
    TD_ENTRY_EMPTY, /* or have no context at all, when cuCtxSetCurrent serves */
};

struct td_gpu {
    int32_t ordinal;
    uint32_t architecture; /* 90 for compute capability 9.0 */
    uint8_t uuid[16];
};

/* Rows of bytes. In linear memory, x is the first row's offset, and there is one slice. */
struct td_transfer {
    uint32_t level;
    uint64_t x;
    uint64_t y;
    uint64_t z; /* counts layers and faces too */
    uint64_t row_bytes;
    uint64_t rows;
    uint64_t slices;
    uint64_t pitch;
};

struct td_request {
    uint32_t version;
    uint32_t status;    /* enum td_status */
    uint32_t operation; /* enum td_operation */
    uint64_t context;
    double wait;        /* seconds to wait for the GPU */
    double lock_wait;   /* seconds to wait for one of the driver's locks */
    uint32_t impatient; /* do not wait again for a copy that has stalled */
    uint32_t entry;     /* enum td_entry */
    int32_t lock_owner;
    uint32_t cursor;
    uint32_t limit;
    uint32_t count;
    uint64_t staging;
    uint64_t array_in_use; /* while the driver is asked about it, which may crash if it is gone */
    uint64_t dead_array;   /* one that did, and now counts as freed */
    struct td_gpu gpu;
    struct td_description texture;
    struct td_transfer transfer;
    struct td_variant variant;
    struct td_fetch_job job; /* without a texture, one is made from the description */
    char detail[320];
};

/* The scratch follows the request. */
static inline void *td_scratch(struct td_request *request)
{
    return request + 1;
}

#endif
