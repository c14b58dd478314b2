/* What the recorder has seen. Nothing here makes a call, except to explain one that failed. */
#ifndef TD_HISTORY_H
#define TD_HISTORY_H

#include "event.h"
#include "td_rejections.h"

struct td_recording {
    bool present;
    bool dormant;     /* it was asked for, but the driver is not loaded, or it cannot work there */
    char made_by[48]; /* empty, unless it is not present because another version made it */
    bool partial;     /* something did not fit */
    bool blind;       /* some launches' arguments are not known */
    bool has_ended;
    uint32_t incidents;
};

TD_API struct td_recording td_recording_of(struct td_target *target);
/* An event's call or kernel. Valid until this thread's next call. */
TD_API const char *td_recorded_text(struct td_target *target, uint32_t offset);
TD_API struct td_stack td_recorded_stack(struct td_target *target, uint32_t index);

/* Whether the recording shows that no work on the GPU can change its texels. */
bool td_is_settled(struct td_target *target, const struct td_description *texture);

enum td_history_limit {
    TD_MOST_EPISODES = 32,
    TD_MOST_LEAKS = 256,
};

/* An event, and what it happened to. */
struct td_episode {
    struct td_event event;
    uint32_t object; /* enum td_object */
    uint64_t key;
    bool earlier; /* it is another texture, which had this handle before */
};

struct td_history {
    uint32_t count;
    struct td_episode items[TD_MOST_EPISODES]; /* the oldest first */
    uint64_t forgotten;
};

/* Of a texture and its memory, or of memory alone, live or not. It is empty if none is recorded. */
TD_API struct td_error *td_history_of(struct td_target *target,
                                      const struct td_reference *reference,
                                      TD_OUT struct td_history *history);

struct td_report {
    uint32_t kind;   /* enum td_incident_kind */
    uint32_t object; /* enum td_object */
    uint64_t count;
    uint64_t key;
    uint64_t context;
    struct td_event event; /* a call that failed, a launch, or a copy that reads */
    struct td_event cause; /* a destruction, or a write */
    struct td_event created;
};

TD_API struct td_error *td_incident_read(struct td_target *target, uint32_t index,
                                         TD_OUT struct td_report *report);
/* Why its call failed. Unless that was `just_now`, memory may have changed, and is not judged. */
TD_API struct td_error *td_incident_rejection(struct td_target *target, uint32_t index,
                                              bool just_now, TD_OUT struct td_rejection *rejection);

struct td_live_memory {
    uint32_t cursor; /* to ask for the next; 0 if this is none */
    uint64_t address;
    uint64_t size;
    uint64_t context;
    struct td_event created;
};

/* The live allocations, one at a time, from a cursor of 0. */
TD_API struct td_live_memory td_allocation_after(struct td_target *target, uint32_t cursor);

/* The bytes in a row that cudaMallocPitch or cudaMalloc3D was asked for there; 0 if not known. */
TD_API uint64_t td_recorded_row(struct td_target *target, uint64_t address);

struct td_leaks {
    uint32_t count;
    struct td_episode items[TD_MOST_LEAKS]; /* one for each place, whose event counts them */
};

/* The textures and surfaces that are live, and their memory. */
TD_API struct td_error *td_leaks_of(struct td_target *target, TD_OUT struct td_leaks *leaks);

/* From now on the recorder looks for mistakes, and calls the function at `trap` on each new one. */
TD_API struct td_error *td_check_begin(struct td_target *target, TD_OUT uint64_t *trap);

#endif
