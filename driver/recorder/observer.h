/*
 * These files run a kernel's twin in place of a launch, under `texdump check` and `texdump trace`.
 * ../observation.h has the terms, and recorder.h the functions by which the rest of the
 * recorder takes part. One observed launch goes through them in this order:
 *
 *     sampling.c           chooses it, unless a watch does
 *     twins.c              asks the debugger for the twin, and loads it
 *     links.c              finds its PTX, if the driver has linked its module
 *     compiler.c           sees that the driver can compile it safely
 *     quiet.c              sees that no kernel runs while it is loaded
 *     fitting.c            sees that the twin will run as the kernel would have
 *     arenas.c             has the memory for its notes
 *     observed_launches.c  launches it, in the program's own stream
 *     observed_graphs.c    does so for the kernels of a graph (executables.h)
 *     slots.c              moves its notes to the host
 *     gathering.c          takes the notes, at a later call
 *     novelty.c            tells whether they are worth a stop in the debugger
 *     coverage.c           counts it, or notes why the program's own code has run
 *
 * The host never waits for a twin, except before a context or the program ends. A stream copies the
 * notes to the host, and then clears a word there. So they can be gathered on any thread, during a
 * capture, and after a crash.
 *
 * In any doubt the program's own code runs. Every call that can fail here fails with no lasting
 * effect on the context.
 */
#ifndef TD_OBSERVER_H
#define TD_OBSERVER_H

#include "calls.h"

/* This is an enum td_observing. The debugger sets it before the program's cuInit returns. */
extern volatile uint32_t texdump_observing;

static inline bool td_is_sampling(void)
{
    return texdump_observing == TD_OBSERVING_SAMPLES && texdump_journal.head.checking;
}

static inline struct td_why_unobserved td_because(enum td_unobserved reason, uint32_t detail)
{
    return (struct td_why_unobserved){reason, detail};
}

/* coverage.c keeps the counters' td_coverage. All of its functions need the lock. */

/* Takes the offset of a kernel's name in the journal's text. */
struct td_kernel_coverage *td_coverage_of(uint32_t name);

/* sampling.c. All of its functions need the lock. */

/* A place is one stack of the program's that launches one kernel, or one graph. */
struct td_launch_place;

/* Counts a launch of a graph, and gives its place if it is due. `version` counts its changes. */
struct td_launch_place *td_choose_graph(const struct td_event *launch, uint64_t graph,
                                        uint64_t version, bool is_suspect);
/* These say what is new in an observation. */
enum td_news {
    TD_NEWS_NONE,
    TD_NEWS_OF_PLACE,   /* It has other coordinates or strides, as an animation has all the time. */
    TD_NEWS_OF_SUBJECT, /* It has another kind of texture or memory, or another grid. */
};

/* Tells whether the place may have one more stop for such news, and if so counts that. */
bool td_may_stop_for(struct td_launch_place *place, enum td_news news);
/* Accounts for the time from a launch until its ticket came back. */
void td_note_observing_time(double seconds);

/* arenas.c keeps what observing needs in each context. */

enum td_arena_limit {
    TD_ARENA_PAGES = 512,
    TD_ARENA_PAGE_BYTES = 0x8000,
};

/* An arena is a block of device memory, and one of the host's with the same offsets. */
struct td_arena {
    uint64_t context;           /* 0 for a free place */
    CUevent idle;               /* This is recorded for all the context's work. */
    CUstream own_stream;        /* This retrieves notes that were left behind. */
    CUdeviceptr device, mapped; /* The second is the device's address of `host`. */
    char *host;                 /* It is kept for the next context that has this place. */
    uint32_t architecture, multiprocessors;
    uint32_t threads;    /* that the device can hold at once */
    uint32_t vain_waits; /* for `idle`, since the last that has succeeded */
    bool is_green;
    bool has_waiting_kernel; /* One of its kernels may wait for another, or for the host. */
    bool is_stalled;         /* The last wait for `idle` was given up. */
    bool is_taken[TD_ARENA_PAGES];
};

/* Gives the arena of the thread's context, which has no memory yet; or NULL. Not with the lock. */
struct td_arena *td_arena_of(uint64_t context);
/*
 * Tells whether the thread's GPU has so much memory free that the program is unlikely to miss this
 * many bytes, and the arena's own if it has yet to get those. Not with the lock.
 */
bool td_can_spare(const struct td_arena *arena, uint64_t bytes);
/* Gives it its memory, if it has none. The context must be quiet. Not with the lock. */
bool td_fill_arena(struct td_arena *arena);
/* The rest need the lock. This one gives the offset of some free bytes, or -1. */
int64_t td_take_pages(struct td_arena *arena, uint64_t bytes);
void td_free_pages(struct td_arena *arena, uint64_t offset, uint64_t bytes);
void td_note_green_context(uint64_t context);
/* Forgets the arena of one context, or with 0 those of all. */
void td_end_arenas(uint64_t context);

/*
 * quiet.c. Loading a module waits for the kernels that are running, and one of those may be waiting
 * for this very thread. So a twin is loaded only while its context is "quiet": it has been seen to
 * be idle, and other threads are kept from giving it work. Call all of these without the lock.
 */

/* These go around each of the program's calls. The first returns whether the second is needed. */
bool td_enter_driver(const struct td_call_row *row);
void td_leave_driver(void);
/* One thread at a time finds and loads twins, between these two. The first may give up. */
bool td_begin_preparing(void);
void td_end_preparing(void);
/* Makes a context quiet until td_end_preparing. It gives up on one that stays busy. */
struct td_why_unobserved td_make_quiet(struct td_arena *arena);
/*
 * Call this before launching what has been prepared. A twin's first launch may have to enlarge the
 * threads' stacks, which waits for the GPU too. So a context that is quiet stays so, and this
 * returns true. Otherwise it ends the preparing.
 */
bool td_end_loading(void);
/*
 * Sets the thread's mode for captures, and gives the one that it had. In the relaxed mode, the
 * recorder's calls cannot ruin a capture on another stream.
 */
CUstreamCaptureMode td_exchange_mode(CUstreamCaptureMode mode);
/* Sleeps for a moment, in which the thread cannot be cancelled. */
void td_nap(void);
/* Asks whether an event has happened, in a way that cannot ruin another thread's capture. */
CUresult td_query_event(CUevent event);

/* links.c. Only the second needs the lock. */

/* Notes a call of the action LINK that has succeeded. */
void td_note_link(const struct call *call);
void td_end_link(uint64_t state);
/* Gives a copy of the PTX from which the driver has linked a cubin, or else an image with no bytes.
 */
struct td_kept_image td_source_of_cubin(const char *cubin);

/* compiler.c */

/*
 * Tells whether the driver would load a PTX compiler of another release. It loads a library, so
 * call it while preparing, without the lock, and before td_make_quiet.
 */
bool td_has_foreign_compiler(void);

/* twins.c */

struct td_loaded_twin {
    uint64_t load; /* the `serial` of its module in the table of code; 0 for a free place */
    uint64_t context;
    uint32_t name;
    uint32_t users;                   /* the tickets that refer to it */
    struct td_why_unobserved refusal; /* why it will never run */
    struct td_twin_answer *answer;
    uint64_t answer_bytes;
    CUmodule module;
    CUfunction original, function;
    struct td_shared_variable {
        CUdeviceptr address; /* in the program's own module */
        CUdeviceptr copy;    /* in the twin's, if it has one there */
        size_t bytes;
    } variables[TD_MOST_TWIN_VARIABLES];
    unsigned long long last_stream; /* the id of the stream of its last launch, if it has copies */
    bool has_copies;
    bool has_run;    /* The lock guards this. */
    bool is_retired; /* The kernel has been unloaded, or its context has ended. */
};

static inline const struct td_site *td_sites_of(const struct td_twin_answer *answer)
{
    return (const struct td_site *)(answer + 1);
}

/*
 * Gives a kernel's twin, ready to run, in `*twin`. That may be set also if it cannot run, and has
 * then to be released all the same. Call it while preparing, and without the lock.
 */
struct td_why_unobserved td_find_twin(CUfunction kernel, uint32_t name, bool is_related,
                                      struct td_arena *arena, struct td_loaded_twin **twin);
/* These two need the lock. */
void td_release_twin(struct td_loaded_twin *twin);
/* Retires the twins of one load, or else of one context; or with two zeros all. */
void td_retire_twins(uint64_t load, uint64_t context);

/* fitting.c. Call these without the lock. */

/* Gives the most registers with which a twin has this kernel's occupancy, or 0 on an error. */
uint32_t td_registers_for_twin(CUfunction original);
/* Gives the twin the kernel's present attributes, and checks that this launch will run as well. */
struct td_why_unobserved td_fit_twin(const struct td_loaded_twin *twin,
                                     const struct td_arena *arena, const struct td_launch *launch,
                                     uint32_t shared_bytes);

/* Gives the device memory that the twin's first launch would add to the threads' stacks. */
uint64_t td_growth_of_stacks(const struct td_loaded_twin *twin, const struct td_arena *arena);

/* gathering.c keeps the tickets. */

/* This is the start of a ticket's pages, on the device and on the host. The notes follow it. */
struct td_slot {
    /* The host sets this, and the stream clears it once the notes have been copied. */
    _Alignas(16) uint32_t is_on_its_way;
    struct td_crash_notes crash_notes;
};

struct td_ticket {
    struct td_observation observation;
    bool is_taken;
    bool is_announced; /* Its number has been given out, and has yet to reach a hook. */
    bool is_related;   /* The kernel is worth a twin even with no texture site. */
    bool is_timed;     /* Its time is charged by td_note_observing_time. */
    bool counts;       /* It stands for a launch of the program's, and not for a further node. */
    bool is_void;      /* The twin has not run, and only its pages are waited for. */
    bool is_held;      /* A watch is still to read it, or a thread is retrieving its notes. */
    bool was_awaited;
    CUresult result; /* of the twin's launch */
    CUevent ended;   /* This follows the twin, while its notes are left behind (slots.c). */
    double taken_at;
    struct td_launch_place *place;
    struct td_loaded_twin *twin;
    struct td_arena *arena;
    uint64_t offset, bytes; /* of its slot; it has none with no bytes */
};

/* These two need the lock. The first gives NULL if all are taken. */
struct td_ticket *td_take_ticket(uint32_t kernel);
uint32_t td_number_of(const struct td_ticket *ticket);

/* Call the rest without the lock. */
struct td_ticket *td_ticket_numbered(uint32_t number);
/* Sees to the notes of the twin that has just been launched into this stream. */
void td_send_notes(struct td_ticket *ticket, CUstream stream);
/* Gives a ticket back whose twin has not been launched. */
void td_give_up_ticket(struct td_ticket *ticket, CUstream stream, struct td_why_unobserved why);
/* Tells whether a held ticket's notes will be there once its stream is idle. It may wait a moment.
 */
bool td_await_notes(struct td_ticket *ticket);
/* Ends a hold on a ticket. */
void td_let_go(struct td_ticket *ticket);
/* Takes the notes that are ready. `result` is that of a call in this context, if one was made. */
void td_gather(uint64_t context, CUresult result);
/* Gives the twins that are still running a moment to end. At exit, the rest are then cut short. */
void td_await_twins(bool at_exit);

/* slots.c. Call the last three without the lock. */

volatile struct td_slot *td_slot_of(const struct td_ticket *ticket);
bool td_has_arrived(const struct td_ticket *ticket);
/* Takes a slot for the ticket's twin, and has the stream clear it. */
struct td_why_unobserved td_clear_notes(struct td_ticket *ticket, CUstream stream);
/* Has the stream copy the slot to the host, or else leaves it behind and sets `ended`. */
CUresult td_send_slot(struct td_ticket *ticket, CUstream stream);
/* Copies a slot that was left behind, unless it gives CUDA_ERROR_NOT_READY. `ended` is then spent.
 */
CUresult td_retrieve_slot(const struct td_ticket *ticket);

/* novelty.c. This needs the lock. */

/* Tells whether the debugger has yet to see what this observation holds, and if so notes that. */
bool td_is_worth_a_stop(const struct td_observation *observation, struct td_launch_place *place);

/* observed_launches.c. Call these without the lock. */

/* This is what it takes to launch one twin. It is large, so keep it out of the usual path's frames.
 */
struct td_twin_launch {
    struct td_launch launch; /* the program's */
    uint32_t shared_bytes;
    bool has_neighbours; /* It is a graph's node, and other nodes may run beside it. */
    uint32_t parameter_count;
    void *parameters[TD_MOST_RECORDED_PARAMETERS + 1]; /* the program's, and then `argument` */
    struct td_twin_argument argument;
};

/* Makes a ticket's twin ready for a launch, and adds its argument. Call it while preparing. */
struct td_why_unobserved td_prepare_twin(struct td_ticket *ticket, const struct call *call,
                                         struct td_twin_launch *twin);
/* Has the stream bring a twin's copies of variables up to date. Its launch must come next. */
CUresult td_copy_variables(const struct td_loaded_twin *twin, CUstream stream);
/*
 * Makes a kernel's launch with its twin if that can be done, and otherwise as it is. With an offer,
 * it is a watch that has asked for that, and the offer gets the outcome.
 */
CUresult td_launch_observed(const struct td_wrapped *wrapped, const struct td_passed *passed,
                            const struct call *call, struct td_offer *offer);
/* Takes a ticket for a watch, which is held until td_end_offer; or notes in the offer why not. */
struct td_ticket *td_ticket_for_offer(struct td_offer *offer, uint32_t kernel);
/* Does as td_offer_result, and then ends the hold on the offer's observation. */
CUresult td_end_offer(struct td_offer *offer, CUresult result);

#endif
