/*
 * This header says what the plugin can ask of the agent and of the helper. Each of them has a
 * mailbox in its memory: a td_request, followed by a scratch area for data of any other kind. The
 * plugin writes the mailbox, has the request served, and reads the answer from the same place.
 * Texels go through a separate staging buffer.
 *
 * The build derives TD_PROTOCOL_VERSION from the text of this header and of the others that
 * CMakeLists.txt lists with it.
 */
#ifndef TD_PROTOCOL_H
#define TD_PROTOCOL_H

#include "description.h"
#include "fetch_job.h"

enum td_protocol {
    TD_STAGING_BYTES = 0x1000000, /* the size of a pinned staging buffer */
    /* A context gets its second buffer once a copy is to run while the one before it is read. */
    TD_STAGING_BUFFERS = 2,
    TD_SCRATCH_BYTES = 0x80000, /* The scratch follows the request in the mailbox. */
    TD_HANDLE_LIMIT = 0x100000, /* The hardware's table has no more entries than this. */
};

/* Each comment names the request's fields that go in, and after the arrow what comes out. */
enum td_operation {
    TD_OP_PRIMARIES, /* -> count addresses of active primary contexts, in the scratch */
    TD_OP_DEVICE,    /* context -> gpu */
    TD_OP_LIMITS,    /* context -> a td_limits in the scratch */
    TD_OP_DESCRIBE,  /* texture.object and .handle -> texture */
    /* `limit` descriptions in the scratch -> the same, with those filled in that name something */
    TD_OP_DESCRIBE_ALL,
    TD_OP_MODULE,    /* function -> its CUmodule in the scratch */
    TD_OP_LIST,      /* handles from cursor to limit -> count descriptions in the scratch, cursor */
    TD_OP_POLL,      /* whether the legacy stream, or one of `limit` in the scratch, has work */
    TD_OP_SYNC,      /* waits for the stream, or with none for the whole context */
    TD_OP_SIGNATURE, /* function -> a td_signature in the scratch */
    TD_OP_COPY,      /* texture, transfer, buffer, pins_all -> staging, pins_all */
    TD_OP_LOAD,      /* variant, and its cubin in the scratch */
    TD_OP_FETCH,     /* texture, variant, job -> staging */
    /* Only the helper serves the rest. */
    TD_OP_COMPILE, /* variant, gpu -> count bytes of cubin in the scratch */
    TD_OP_CREATE,  /* texture, gpu -> the replica's texture, context, staging */
    TD_OP_UPLOAD,  /* texture, transfer, staging */
    TD_OP_DESTROY, /* texture */
    /* These are for learning a profile, and specimens.h has their types. */
    TD_OP_LOAD_DRIVER,   /* does no more than every request does first */
    TD_OP_SPECIMENS,     /* cursor (a set), limit (a step) -> the set so far, in the scratch */
    TD_OP_READ_RAW,      /* function (a module), transfer.x and .row_bytes -> staging */
    TD_OP_END_SPECIMENS, /* cursor (a set, whose context ends) */
    TD_OP_COUNT,
};

/* plugin/target/agent/mailbox.c has the message for each refusal. */
enum td_status {
    TD_STATUS_UNANSWERED,
    TD_STATUS_OK,
    TD_STATUS_VERSION,
    TD_STATUS_NO_DRIVER,
    TD_STATUS_NOT_INITIALISED,
    TD_STATUS_OLD_DRIVER,
    TD_STATUS_FAILED, /* The request's `detail` has the message. */
    TD_STATUS_NOT_FOUND,
    TD_STATUS_FREED,
    TD_STATUS_BUSY, /* The program's work did not finish in time. */
    TD_STATUS_CAPTURING,
    TD_STATUS_STALLED,   /* texdump's own copy or kernel did not finish in time. */
    TD_STATUS_UNSURE,    /* A stream could not be asked whether it has work. */
    TD_STATUS_NO_KERNEL, /* The variant needs a TD_OP_LOAD first. */
    TD_STATUS_NO_ROOM,
    TD_STATUS_DEAD_CONTEXT,
    TD_STATUS_EXCLUSIVE, /* The GPU admits only one process. */
};

/* These are the states of the request that the agent's thread is serving. */
enum td_progress {
    TD_PROGRESS_IDLE,
    TD_PROGRESS_RUNNING,
    /* Nobody waits for it. The thread finishes the driver call in hand, and makes no other. */
    TD_PROGRESS_ABANDONED,
};

/* The plugin sends the helper one of these bytes. It answers each with one, or ends instead. */
enum td_helper_message {
    TD_MESSAGE_REQUEST, /* The mailbox has a request to serve. */
    /* Until the next byte, the helper ends as soon as a GPU that it uses is short of memory. */
    TD_MESSAGE_REST,
    TD_MESSAGE_WAKE, /* This only ends the rest. */
};

/* These are the ways in which a request gets a thread of the agent's to run on. */
enum td_way {
    /*
     * The plugin calls by ptrace, on a thread that the debugger never sees, and that ends with the
     * command.
     */
    TD_WAY_FROZEN,
    TD_WAY_ALONE, /* gdb makes the call, on a thread that stays for good. */
    /*
     * cuda-gdb makes the call, which runs every thread. The selected thread starts one of the
     * agent's, and waits for it.
     */
    TD_WAY_TOGETHER,
    TD_WAY_COUNT,
};

/* This is the agent's one symbol, texdump_agent. It stays for the next debugger to find. */
struct td_agent {
    uint32_t version;
    int32_t prepared; /* `prepare` has succeeded. */
    int32_t resident; /* the thread for TD_WAY_ALONE, or 0 */
    int32_t serving;  /* the thread that took the last request */
    /* These four are addresses in the program. */
    uint64_t progress; /* of a uint32_t with the enum td_progress */
    uint64_t spawned;  /* of a uint32_t that is 0 unless the thread from `spawn` exists */
    uint64_t mailbox;
    uint64_t stack; /* of the top of a stack, for a call on a thread of the program's */
    /*
     * The rest are the addresses of functions with no parameters, for such a call. The first three
     * return 0 if they fail. `prepare` is called once, before `spawn`, and takes malloc's and the
     * loader's locks. `spawn` returns a new thread, traced and stopped, that ends when it is let
     * go.
     */
    uint64_t prepare;
    uint64_t spawn;
    uint64_t start_resident;      /* It starts the resident thread. */
    uint64_t current;             /* It returns the calling thread's context. */
    uint64_t serve[TD_WAY_COUNT]; /* Each answers the request in the mailbox. */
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

/* These are a GPU's limits on textures. Each is 0 if the driver does not tell. */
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

/* This has a kernel's symbol, and the offset and size of each of its parameters. */
struct td_signature {
    char symbol[TD_LONGEST_SYMBOL];
    uint32_t count;
    struct td_parameter parameters[TD_MOST_PARAMETERS];
};

/*
 * A transfer is the box of bytes that one copy moves. In linear memory, x is the first row's
 * offset, and there is one slice.
 */
struct td_transfer {
    uint32_t level;
    uint64_t x;
    uint64_t y;
    uint64_t z; /* This counts layers and faces too. */
    uint64_t row_bytes;
    uint64_t rows;
    uint64_t slices;
    uint64_t pitch;
};

/* A request and its answer share this struct. enum td_operation says which fields each uses. */
struct td_request {
    uint32_t version;
    uint32_t status;    /* enum td_status */
    uint32_t operation; /* enum td_operation */
    uint64_t context;
    double wait;           /* seconds to wait for the GPU */
    uint32_t skip_stalled; /* The agent does not wait again for a copy that has stalled. */
    uint32_t others_run;   /* Other threads run, so a stream may be destroyed at any moment. */
    uint32_t any_gpu;      /* A replica may go to another GPU of the same architecture. */
    /* With TD_WAY_TOGETHER, this is set meanwhile to end the request as soon as possible. */
    uint32_t given_up;
    uint32_t may_take_gpu; /* The helper may use a GPU that is in exclusive mode. */
    uint32_t buffer;       /* which of the staging buffers a copy goes to */
    uint32_t pins_all; /* The context is to have them all. The agent clears this if it cannot. */
    uint32_t cursor;
    uint32_t limit;
    uint32_t count;
    uint64_t stream;
    uint64_t function;
    uint64_t staging;
    /* This is set while the driver is asked about an array, which may crash if that is gone. */
    uint64_t array_in_use;
    uint64_t dead_array; /* The driver has crashed on this array, which now counts as freed. */
    struct td_gpu gpu;
    struct td_description texture;
    struct td_transfer transfer;
    struct td_variant variant;
    struct td_fetch_job job; /* If it has no texture, one is made from the description. */
    char detail[320];
};

/* The scratch follows the request. */
static inline void *td_scratch(struct td_request *request)
{
    return request + 1;
}

#endif
