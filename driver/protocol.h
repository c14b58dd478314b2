/*
 * What the plugin asks of the agent and of the helper, through a mailbox in their memory.
 * The build derives TD_PROTOCOL_VERSION from the text of this header and of those it includes.
 */
#ifndef TD_PROTOCOL_H
#define TD_PROTOCOL_H

#include "description.h"
#include "fetch_job.h"

enum td_protocol {
    TD_STAGING_BYTES = 0x800000, /* pinned, one for each context */
    TD_SCRATCH_BYTES = 0x80000,  /* after the request in the mailbox */
    TD_HANDLE_LIMIT = 0x100000,  /* the hardware's table has no more entries */
};

enum td_operation {
    TD_OP_PRIMARIES, /* -> count addresses of active primary contexts, in the scratch */
    TD_OP_DEVICE,    /* context -> gpu */
    TD_OP_LIMITS,    /* context -> a td_limits in the scratch */
    TD_OP_DESCRIBE,  /* texture.object and .handle -> texture */
    TD_OP_LIST,      /* handles from cursor to limit -> count descriptions in the scratch, cursor */
    TD_OP_POLL,      /* whether the legacy stream, or one of `limit` in the scratch, has work */
    TD_OP_SYNC,      /* waits for the stream, or with none for the whole context */
    TD_OP_SIGNATURE, /* function -> a td_signature in the scratch */
    TD_OP_COPY,      /* texture, transfer -> staging */
    TD_OP_LOAD,      /* variant, and its cubin in the scratch */
    TD_OP_FETCH,     /* texture, variant, job -> staging */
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
    TD_STATUS_UNSURE, /* a stream could not be asked */
    TD_STATUS_NO_KERNEL,
    TD_STATUS_NO_ROOM,
    TD_STATUS_DEAD_CONTEXT,
};

/* Of the request that the agent's thread is serving. */
enum td_progress {
    TD_PROGRESS_IDLE,
    TD_PROGRESS_RUNNING,
    TD_PROGRESS_LEFT, /* nobody waits for it: finish the driver call in hand, and make no other */
};

/* The byte that the helper is sent. It answers each with one, unless it ends instead. */
enum td_bell {
    TD_BELL_REQUEST,
    TD_BELL_REST, /* until the next byte, it ends as soon as a GPU that it uses is short of memory
                   */
    TD_BELL_WAKE,
};

/* How a request gets a thread of the agent's to run on. */
enum td_way {
    TD_WAY_FROZEN, /* by ptrace, on one that the debugger never sees, and that ends with the command
                    */
    TD_WAY_ALONE,  /* by gdb's own call, on one that stays for good */
    TD_WAY_TOGETHER, /* by cuda-gdb's, which runs every thread: the selected one starts one and
                        waits */
    TD_WAY_COUNT,
};

/* The agent's one symbol, texdump_agent. It outlives the debugger, for the next one to find. */
struct td_agent {
    uint32_t version;
    int32_t prepared; /* `prepare` has succeeded */
    int32_t resident; /* the thread for TD_WAY_ALONE, or 0 */
    int32_t serving;  /* the thread that took the last request */
    /* Addresses: */
    uint64_t progress; /* of a uint32_t */
    uint64_t spawned;  /* of a uint32_t that is 0 unless the thread from `spawn` exists */
    uint64_t mailbox;
    uint64_t stack; /* the top of one, for a call on a thread of the program's */
    /* Functions with no parameters, for such a call. The first three return 0 if they fail. */
    uint64_t prepare; /* for `spawn`, once; it takes malloc's and the loader's locks */
    uint64_t spawn;   /* returns a new thread, traced and stopped, that ends when it is let go */
    uint64_t start_resident;      /* starts the resident thread */
    uint64_t current;             /* returns the calling thread's context */
    uint64_t serve[TD_WAY_COUNT]; /* answers the request in the mailbox */
};

struct td_gpu {
    int32_t ordinal;
    uint32_t architecture; /* 90 for compute capability 9.0 */
    uint8_t uuid[16];
};

enum td_limits_size {
    TD_DEVICE_ATTRIBUTES = 89, /* up to PAGEABLE_MEMORY_ACCESS */
    TD_TEXEL_SIZES = 5,
};

/* Each is 0 if the driver does not tell. */
struct td_limits {
    int32_t attributes[TD_DEVICE_ATTRIBUTES]; /* by CUdevice_attribute */
    uint64_t linear_width[TD_TEXEL_SIZES];    /* for texels of 1, 2, 4, 8 and 16 bytes */
};

enum td_signature_limit {
    TD_MOST_PARAMETERS = 1024,
    TD_LONGEST_SYMBOL = 8192,
};

struct td_parameter {
    uint32_t offset;
    uint32_t size;
};

/* What a kernel takes. */
struct td_signature {
    char symbol[TD_LONGEST_SYMBOL];
    uint32_t count;
    struct td_parameter parameters[TD_MOST_PARAMETERS];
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
    double wait;         /* seconds to wait for the GPU */
    uint32_t impatient;  /* do not wait again for a copy that has stalled */
    uint32_t others_run; /* so a stream may be destroyed at any moment */
    uint32_t any_gpu;    /* a replica may go to another GPU of the same architecture */
    uint32_t given_up;   /* set meanwhile: with TD_WAY_TOGETHER, end as soon as possible */
    uint32_t cursor;
    uint32_t limit;
    uint32_t count;
    uint64_t stream;
    uint64_t function;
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
