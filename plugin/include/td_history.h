/*
 * What the recorder has seen of the program's calls to the driver: the history of each texture and
 * allocation, and the incidents that it has put aside for a debugger to judge. Everything here is
 * read from the program's memory, so it also works in a core file.
 */
#ifndef TD_HISTORY_H
#define TD_HISTORY_H

#include "event.h"
#include "td_target.h"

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

/* What has been written to a texture's memory. */
struct td_writes {
    bool known; /* the rest is 0 otherwise */
    bool any;
    bool writable;      /* by a kernel */
    bool kernels_could; /* through an address that no launch showed */
    bool only_copies;
    uint64_t copies;
    uint64_t covered[3]; /* bytes in a row, rows and slices */
};

/* Nothing is known if `target` is NULL. */
struct td_writes td_writes_of(struct td_target *target, const struct td_description *texture);

enum td_history_limit {
    TD_MOST_HISTORY = 32,
    TD_MOST_LEAKS = 256,
};

/* An event, and what it happened to. */
struct td_object_event {
    struct td_event event;
    uint32_t object; /* enum td_object */
    uint64_t key;
    bool earlier; /* it is another texture, which had this handle before */
};

struct td_history {
    uint32_t count;
    struct td_object_event items[TD_MOST_HISTORY]; /* the oldest first */
    uint64_t forgotten;
};

/* Of a texture and its memory, or of memory alone, live or not. It is empty if none is recorded. */
TD_API struct td_error *td_history_of(struct td_target *target,
                                      const struct td_reference *reference,
                                      TD_OUT struct td_history *history);

/* As much of an incident as the debugger needs to look up the kernels that it involves. */
struct td_incident_summary {
    uint32_t kind; /* enum td_incident_kind */
    uint64_t context;
    struct td_event event; /* A call that failed, a launch, or a copy that reads. */
    struct td_event cause; /* A destruction, or a write. */
    struct td_event created;
};

struct td_incident;

/* Incidents are numbered from 0, up to the count in td_recording. */
struct td_error *td_incident_read(struct td_target *target, uint32_t index,
                                  struct td_incident *incident);
TD_API struct td_error *td_incident_summarise(struct td_target *target, uint32_t index,
                                              TD_OUT struct td_incident_summary *summary);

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

struct td_undestroyed {
    uint32_t count;
    struct td_object_event items[TD_MOST_LEAKS]; /* one for each place, whose event counts them */
};

/* The textures and surfaces that are live, and their memory. */
void td_find_undestroyed(struct td_target *target, struct td_undestroyed *leaks);

/* From now on the recorder looks for mistakes, and calls the function at `trap` on each new one. */
TD_API struct td_error *td_check_begin(struct td_target *target, TD_OUT uint64_t *trap);

#endif
