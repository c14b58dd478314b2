/*
 * This header says what the plugin needs from a debugger: a table of callbacks (td_debugger), and a
 * statement of where the program has stopped (td_stop). The caller fills in both and passes them to
 * td_target_open, and they must outlive the target. A C program that is itself the tracer needs
 * none of the callbacks.
 */
#ifndef TD_DEBUGGER_H
#define TD_DEBUGGER_H

#include "td_base.h"

enum td_debugger_limit {
    TD_MOST_CONTEXTS = 256,
};

/* A function to run on one thread of the program. */
struct td_call {
    int32_t thread;
    uint64_t function;
    uint64_t arguments[6]; /* in the integer registers of the calling convention */
    double timeout;        /* in seconds */
    bool moves_gpu;        /* the GPU has to run meanwhile */
    /*
     * This is set if the thread is the agent's own. A call that has neither returned nor crashed is
     * then left where it is, to finish when the program runs.
     */
    bool may_stay;
    /* If this is not 0, it is the address of a word that makes the call return once it is set. */
    uint64_t given_up;
    uint64_t result;
};

/*
 * The unwinder calls this for each frame that has a stack of its own, innermost first. It returns
 * whether to go on.
 */
typedef bool (*td_frame_visitor)(void *visit, uint64_t pc, uint64_t sp, const char *function);

/* The first parameter of each callback is the `context` in td_debugger. */
typedef struct td_error *(*td_accessor)(void *context, uint64_t address, void *bytes,
                                        uint64_t size);
typedef struct td_error *(*td_maps_reader)(void *context, const char **text);
typedef struct td_error *(*td_thread_lister)(void *context, int32_t *threads, uint32_t *count);
typedef struct td_error *(*td_unwinder)(void *context, int32_t thread, td_frame_visitor visitor,
                                        void *visit);
typedef struct td_error *(*td_caller)(void *context, struct td_call *call);
typedef struct td_error *(*td_notifier)(void *context);

/* The debugger's callbacks. Any of them may be NULL. */
struct td_debugger {
    void *context;
    /* These two reach host memory, and show it as it is without the debugger's breakpoints. */
    td_accessor read_host;
    td_accessor write_host;
    td_accessor read_device;
    /* This gives a remote program's mappings as text like /proc/PID/maps. The debugger owns it. */
    td_maps_reader read_maps;
    /* This lists a remote program's stopped threads. `count` comes in as the room for them. */
    td_thread_lister list_threads;
    td_unwinder unwind;
    /*
     * This makes a call by the debugger's own means. It gives TD_ERROR_DRIVER if the call crashed,
     * and TD_ERROR_BLOCKED if it was stopped before it returned.
     */
    td_caller call;
    /* This tells the debugger that threads have run unseen, so what it knows of them is stale. */
    td_notifier threads_moved;
};

/* Where and how the program has stopped. */
struct td_stop {
    int32_t pid;
    bool remote;                     /* The caller is not the program's tracer. */
    TD_OR_NULL const char *core;     /* the host's core file; NULL for a live program */
    TD_OR_NULL const char *gpu_core; /* NULL if there is none */
    int32_t thread;                  /* the selected host thread */
    uint64_t thread_pointer;         /* that thread's pthread_t, or 0 */
    bool others_may_run;             /* as in a breakpoint's condition, or in non-stop mode */
    bool under_cuda_gdb;
    bool kernels_stopped;     /* cuda-gdb is holding some kernels stopped. */
    bool at_kernel_stop;      /* One of those is why the program stopped. */
    uint64_t focused_context; /* the context of that kernel */
    /* These are the contexts whose memory read_device reaches, or the GPU's core file has. */
    uint64_t device_contexts[TD_MOST_CONTEXTS];
    uint32_t device_context_count;
};

/* Refuses a core file that is truncated, on which cuda-gdb may crash. */
TD_API struct td_error *td_core_check(const char *path, bool of_gpu);

/* Creates an error for a callback to return. */
TD_API struct td_error *td_error_with_message(enum td_code code, const char *message);

#endif
