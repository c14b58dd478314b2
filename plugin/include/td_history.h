/*
 * This header gives what the recorder has seen of the program's calls to the driver: the history of
 * each texture and allocation, and the incidents that it has put aside for a debugger to judge.
 * Everything here is read from the program's memory, so it also works in a core file. The results
 * are copies, and the caller has nothing to free.
 */
#ifndef TD_HISTORY_H
#define TD_HISTORY_H

#include "event.h"
#include "td_target.h"

/* The state of the recording as a whole. */
struct td_recording {
    bool present;
    /* Recording was asked for, but the driver is not loaded, or the recorder cannot work there. */
    bool dormant;
    /* If the recording is not `present` because another version made it, this names that. */
    char made_by[48];
    bool partial;         /* Something did not fit, and went unrecorded. */
    bool lacks_arguments; /* The arguments of some launches are not known. */
    bool has_ended;       /* The program's destructors have run. */
    uint32_t incidents;   /* how many there are */
    uint32_t revisions;   /* how often an observation has given one of them better grounds */
    bool has_optix;       /* The program has loaded OptiX, whose launches are not recorded. */
};

TD_API struct td_recording td_recording_of(struct td_target *target);
/* Returns the name of an event's call or kernel. It is valid until this thread's next call. */
TD_API const char *td_recorded_text(struct td_target *target, uint32_t offset);
TD_API struct td_stack td_recorded_stack(struct td_target *target, uint32_t index);

struct td_code_place {
    /* The path of a program or a library, which the target owns; NULL if the address is in none. */
    const char *module;
    uint64_t offset; /* The address as it stands in that file, and as addr2line takes it. */
};

TD_API struct td_code_place td_code_place_of(struct td_target *target, uint64_t address);
/*
 * Returns how many of a stack's innermost frames are the CUDA runtime's, or nvcc's stubs for a
 * launch. This needs no symbols. It gives 0 where it cannot tell.
 */
TD_API uint32_t td_cuda_frames(struct td_target *target, const struct td_stack *stack,
                               bool is_launch);

/* The latest of the largest copies into a texture's memory. Its serial is 0 if none is known. */
struct td_upload {
    struct td_event event;
    bool
        overran_source; /* Its source held the rows packed, and it read them with a larger pitch. */
    bool is_last_write;
};

/* None of these three knows anything if `target` is NULL. */
struct td_upload td_upload_of(struct td_target *target, const struct td_description *texture);
/* Gives the launch that was the last to write a texture's memory. Its `what` is 0 if none was. */
struct td_event td_writing_launch_of(struct td_target *target,
                                     const struct td_description *texture);
/*
 * Gives the call by which another API has taken a texture's memory back, for now or for good. Its
 * `what` is 0 if there is none.
 */
struct td_event td_withdrawal_of(struct td_target *target, const struct td_description *texture);

/* What has been written to a texture's memory. */
struct td_writes {
    bool known;    /* If this is false, the rest is 0. */
    bool any;      /* Something has written to it, or may have. */
    bool writable; /* A kernel is able to write it. */
    bool
        kernels_could; /* A kernel may have written it, through an address that no launch showed. */
    bool only_copies;  /* Copies account for all that is in it. */
    uint64_t copies;   /* how many have been made into it */
    uint64_t covered[3]; /* how far they reached: bytes in a row, rows and slices */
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
    bool earlier; /* The event is of another texture, which had this handle before. */
};

struct td_history {
    uint32_t count;
    struct td_object_event items[TD_MOST_HISTORY]; /* the oldest first */
    uint64_t forgotten; /* the number of older uses that were dropped to make room */
};

/*
 * Gives the history of a texture and its memory, or of memory alone, whether it is live or not. The
 * history is empty if none is recorded.
 */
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
    bool is_confirmed; /* It presumes nothing of a kernel, or no longer does. */
    uint32_t revision; /* the recording's `revisions` when it was last revised, or 0 */
};

struct td_incident;

/* Incidents are numbered from 0, up to the count in td_recording. */
struct td_error *td_incident_read(struct td_target *target, uint32_t index,
                                  struct td_incident *incident);

/* What has become of an incident's texture. One that is forgotten has no memory. */
struct td_texture_now {
    bool is_destroyed;
    bool has_memory;
    bool kernels_may_write;
};

struct td_texture_now td_texture_of_incident(struct td_target *target,
                                             const struct td_incident *incident);
TD_API struct td_error *td_incident_summarise(struct td_target *target, uint32_t index,
                                              TD_OUT struct td_incident_summary *summary);

struct td_live_memory {
    uint32_t cursor; /* to ask for the next allocation; 0 if there are no more */
    uint64_t address;
    uint64_t size;
    uint64_t context;
    struct td_event created;
};

/* Returns the live allocations one at a time. Start with a cursor of 0. */
TD_API struct td_live_memory td_allocation_after(struct td_target *target, uint32_t cursor);

/*
 * Returns the bytes in a row that cudaMallocPitch or cudaMalloc3D was asked for when it made the
 * allocation at this address, or 0 if that is not known.
 */
TD_API uint64_t td_recorded_row(struct td_target *target, uint64_t address);

/* Rows in linear memory. There are none if `rows` is 0. */
struct td_known_rows {
    uint64_t row_bytes;
    uint64_t pitch;
    uint64_t rows;
    uint64_t slices;
    uint64_t slice_pitch;
    struct td_format format; /* Only a texture gives one. */
};

/* What the recorded calls say of the shape of the linear memory at an address. */
struct td_recorded_memory {
    uint64_t serial; /* of the allocation, which tells it from an earlier one at that address */
    uint64_t offset; /* of the address in the allocation */
    struct td_known_rows allocation; /* all of it, if it is pitched */
    /* These three are the latest that start at the address. */
    struct td_known_rows texture;
    struct td_known_rows copied;
    uint64_t copied_bytes; /* by a copy or a memset with no rows */
};

/* Everything is 0 that no recording tells. */
struct td_recorded_memory td_recorded_memory_at(struct td_target *target, uint64_t address);
struct td_entry;
/* This is the same for an allocation's entry, which may be dead. */
struct td_recorded_memory td_recorded_memory_of(const struct td_entry *entry, uint64_t address);

struct td_undestroyed {
    uint32_t count;
    /* There is one item for each place in the program, and its event counts the objects. */
    struct td_object_event items[TD_MOST_LEAKS];
    uint32_t rounds[TD_MOST_LEAKS]; /* in how many stretches between launches it made them */
};

/* Lists the textures and surfaces that the program has not destroyed, and their memory. */
void td_find_undestroyed(struct td_target *target, struct td_undestroyed *leaks);

/* From now on the recorder looks for mistakes, and calls the function at `trap` on each new one. */
TD_API struct td_error *td_check_begin(struct td_target *target, TD_OUT uint64_t *trap);

#endif
