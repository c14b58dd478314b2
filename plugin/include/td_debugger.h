/* What the plugin needs from a debugger. A program that is its own tracer needs none of it. */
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
    uint64_t arguments[6];
    double timeout;
    bool moves_gpu; /* the GPU has to run meanwhile */
    /* The thread is the agent's. A call that has neither returned nor crashed stays where it is. */
    bool may_stay;
    uint64_t given_up; /* if not 0, the address of a word that makes it return once it is set */
    uint64_t result;
};

/* Gets each frame that has a stack of its own, innermost first. Returns whether to go on. */
typedef bool (*td_frame_visitor)(void *visit, uint64_t pc, uint64_t sp, const char *function);

/* The first parameter of each is td_debugger's context. */
typedef struct td_error *(*td_accessor)(void *context, uint64_t address, void *bytes,
                                        uint64_t size);
typedef struct td_error *(*td_maps_reader)(void *context, const char **text);
typedef struct td_error *(*td_thread_lister)(void *context, int32_t *threads, uint32_t *count);
typedef struct td_error *(*td_unwinder)(void *context, int32_t thread, td_frame_visitor visitor,
                                        void *visit);
typedef struct td_error *(*td_caller)(void *context, struct td_call *call);
typedef struct td_error *(*td_notifier)(void *context);

/* Any of these may be NULL. */
struct td_debugger {
    void *context;
    /* Host memory, as it is without breakpoints. */
    td_accessor read_host;
    td_accessor write_host;
    td_accessor read_device;
    /* For a remote program: text like /proc/PID/maps, which the debugger keeps. */
    td_maps_reader read_maps;
    /* For a remote program: the stopped threads. `count` comes in as the room for them. */
    td_thread_lister list_threads;
    td_unwinder unwind;
    /*
     * The debugger's own call. TD_ERROR_DRIVER if it crashed, and
     * TD_ERROR_BLOCKED if it was stopped before it returned.
     */
    td_caller call;
    /* Threads have run behind the debugger's back, so what it knows of them is stale. */
    td_notifier threads_moved;
};

/* Where the program stands. */
struct td_stop {
    int32_t pid;
    bool remote;                     /* the caller is not the program's tracer */
    TD_OR_NULL const char *core;     /* the host's core file; NULL for a live program */
    TD_OR_NULL const char *gpu_core; /* NULL if there is none */
    int32_t thread;                  /* the selected host thread, */
    uint64_t thread_pointer;         /* and its pthread_t, or 0 */
    bool others_may_run;             /* as in a breakpoint's condition, or in non-stop mode */
    bool under_cuda_gdb;
    bool kernels_stopped;     /* cuda-gdb holds some, */
    bool at_kernel_stop;      /* and one of them is why the program stopped */
    uint64_t focused_context; /* that kernel's */
    /* Those whose memory read_device reaches, or the GPU's core file has. */
    uint64_t device_contexts[TD_MOST_CONTEXTS];
    uint32_t device_context_count;
};

/* Refuses a core file that is truncated, on which cuda-gdb may crash. */
TD_API struct td_error *td_core_check(const char *path, bool of_gpu);

/* For a callback that has to fail. */
TD_API struct td_error *td_error_with_message(enum td_code code, const char *message);

#endif
