/*
 * The journal is what the recorder keeps in the program's memory, under the symbol texdump_journal.
 * It has an entry for each texture, surface, array and allocation, and a list of incidents.
 *
 * The plugin reads it with no call, perhaps while a thread is half-way through a change. The
 * program may also have overwritten it. So flags are single bits, which have a valid value whatever
 * the bytes are.
 */
#ifndef TD_JOURNAL_H
#define TD_JOURNAL_H

#include "area.h"
#include "event.h"
#include "newer.h"
#include "old_drivers.h"

#include <stdbool.h>

enum td_journal_limit {
    TD_JOURNAL_ENTRIES = 0x20000,
    TD_JOURNAL_CHUNK = 0x200,  /* entries whose memory is mapped at a time */
    TD_JOURNAL_SPARE = 0x1000, /* entries of dead objects that are kept only for their history */
    TD_JOURNAL_BUCKETS = 0x8000,
    TD_JOURNAL_STACKS = 0x4000,
    TD_JOURNAL_TEXT = 0x200000,
    TD_JOURNAL_REGIONS = 4, /* of each kind, in one allocation */
    TD_JOURNAL_PERIODS = 8,
    TD_JOURNAL_AREAS = 4, /* that say what has been written of one memory */
};

/* These are the arguments of a creation or a copy, as far as they say what was asked for. */
struct td_call_arguments {
    union {
        struct {
            CUDA_RESOURCE_DESC resource;
            CUDA_TEXTURE_DESC sampler;
            CUDA_RESOURCE_VIEW_DESC view;
        };
        struct {
            CUDA_ARRAY3D_DESCRIPTOR array;
            uint32_t levels;
        };
        CUDA_MEMCPY3D copy;
    };
    bool has_sampler : 1, has_view : 1;
};

/*
 * This refers to an entry. Places are used again, so the serial of its creation has to match too.
 */
struct td_entry_ref {
    uint32_t index; /* 0 for none */
    uint64_t serial;
};

struct td_range {
    uint64_t start, size;
};

/* These are the rows that a pitch-2D texture, or a 2D or 3D copy, has given to linear memory. */
struct td_noted_rows {
    uint64_t start;
    uint32_t width; /* in a texture's texels, or a copy's bytes */
    uint32_t pitch, rows, slices;
    uint32_t slice_rows;       /* from one slice to the next */
    uint16_t format, channels; /* a texture's CUarray_format; a copy has no channels */
};

/* These are the latest regions of an allocation that calls have named, each the newest first. */
struct td_noted_regions {
    struct td_noted_rows with_rows[TD_JOURNAL_REGIONS];
    struct td_range flat[TD_JOURNAL_REGIONS];
};

/*
 * This is what copies, memsets and observed kernels have written of an array or an allocation. None
 * of them has written outside the areas. A write that finds no room widens the last one.
 */
struct td_filled {
    uint64_t first; /* the serial of the earliest such write, or 0 */
    struct td_event last;
    uint32_t count;
    struct td_area areas[TD_JOURNAL_AREAS];
};

/* These are two serials. The end is UINT64_MAX until it has come. */
struct td_period {
    uint64_t start, end;
};

/* An entry describes one texture, surface, array, mipmapped array or allocation. */
struct td_entry {
    uint64_t key; /* its handle or address */
    uint64_t size;
    uint64_t row_bytes,
        pitch; /* the width that a pitched allocation was asked for, and was given */
    uint64_t context;
    uint32_t index;                        /* its own place among the entries */
    uint32_t live_handles;                 /* the textures and surfaces over it */
    uint32_t object;                       /* enum td_object */
    uint32_t level;                        /* the mip level or plane that it is, or is over */
    uint32_t older;                        /* the index of the next entry in its bucket */
    bool has_texture : 1, has_surface : 1; /* One has been created over this memory. */
    bool is_open : 1;                      /* The host or another process can write it unseen. */
    bool is_part : 1;                      /* It is a level or a plane, and stands for `memory`. */
    bool outlives_context : 1;
    bool ended_by_release : 1;  /* The program left it to the last release of its context. */
    bool is_spare : 1;          /* Its place may be used again. */
    struct td_entry_ref memory; /* what a handle is over, or what a part belongs to */
    struct td_entry_ref part;   /* the next of its levels or planes that has been asked for */
    struct td_event created, destroyed;
    struct td_event given;              /* the last launch that had it */
    struct td_event written;            /* the last copy into it, or launch that could write it */
    struct td_event uses[TD_USES_KEPT]; /* the latest uses, one for each place in the program */
    uint64_t forgotten;                 /* the number of uses that made room for those */
    uint32_t writing;     /* copies into it that have been called, and are not noted yet */
    uint64_t first_given; /* the serial of the first launch that was given a way to write it */
    uint64_t examined_at; /* the serial at which a texture's texels were last to be examined */
    /* These are the recorder's numbers for the last read and write, and a bit for each `queue`. */
    uint64_t last_access[2];
    uint32_t queues;
    struct td_filled filled; /* td_knows_filled says whether this is all. */
    uint64_t copies;
    uint64_t covered[3]; /* the furthest that they reached: bytes in a row, rows and slices */
    struct td_event largest_copy; /* the latest of the largest copies into it */
    bool overran_source : 1;      /* That copy read a packed picture with a larger pitch. */
    uint64_t launch_before;       /* the serial of the last launch before its creation */
    struct td_event unmapped;     /* the last unmapping of its graphics resource */
    /*
     * These are the latest times for which that resource was unmapped, the newest first. An
     * observation may come some frames after its launch.
     */
    struct td_period unmapped_for[TD_JOURNAL_PERIODS];
    union {
        struct td_call_arguments arguments;
        struct td_noted_regions regions; /* An allocation has these instead. */
    };
};

/*
 * An incident is a call that may be a mistake. Only the first of each kind from the same places in
 * the program is kept, and `count` includes its repeats.
 */
struct td_incident {
    uint32_t kind; /* enum td_incident_kind */
    uint32_t object;
    uint64_t count;
    uint64_t key; /* after a failed creation, where the handle would have gone */
    uint64_t context;
    struct td_entry_ref entry;
    uint32_t revision;     /* the head's `revisions` when it was last revised, or 0 */
    bool is_confirmed : 1; /* It presumes nothing, so no observation will change it. */
    /* The two parts may not meet, a kernel may have written unseen, or contexts may share handles.
     */
    bool is_uncertain : 1;
    /*
     * These are the call itself, the write or destruction that it conflicts with, if any, and the
     * creation of the entry.
     */
    struct td_event event, cause, created;
    union {
        struct td_call_arguments arguments;  /* of the last call that failed */
        struct td_suspect_launches suspects; /* of a fault */
        uint32_t other_object; /* the kind of `entry`, if a call has taken it for an `object` */
    };
};

enum td_table_question_limit {
    TD_MOST_SOUGHT = 256, /* handles in tables and variables, for one launch */
    TD_MOST_ROOTS = 64,
};

/*
 * The recorder calls texdump_tables with this, to have the debugger search the tables and variables
 * of a kernel that is not observed. The debugger fills in the last three.
 */
struct td_table_question {
    uint64_t context, function, stream;
    uint32_t kernel;    /* an offset in the journal's text */
    uint32_t must_wait; /* A copy is under way, which may be filling a table. */
    uint32_t address_count;
    uint64_t addresses[TD_MOST_ROOTS]; /* the pointers among the kernel's arguments */
    uint32_t is_answered;
    uint32_t handle_count;
    uint64_t handles[TD_MOST_SOUGHT];
};

enum td_recorder_state {
    TD_RECORDER_DORMANT, /* It passes every call straight on. */
    TD_RECORDER_COMPLETE,
    TD_RECORDER_PARTIAL, /* A call or an object went unrecorded, so absence proves nothing. */
};

struct td_journal_head {
    /* These two stay as they are, so that any texdump can say which one made a core's journal. */
    uint32_t version;
    char release[28];
    uint32_t state;   /* enum td_recorder_state */
    uint32_t entries; /* places that have ever been used */
    uint64_t serial;  /* of the latest call */
    /* Each of these is the serial of the last call of some kind. */
    uint64_t opaque_copy;                /* one that may have written anything */
    uint64_t opaque_launch;              /* a launch whose arguments are not known */
    uint64_t unknown_call;               /* one that has no row in the table of calls */
    uint64_t unknown_handles;            /* such a call that may have made a handle */
    uint64_t last_launch, launch_before; /* the last launch, and the one before it */
    /* Each launch after the first of these, up to the second, was observed with all its writes. */
    uint64_t observed_after, observed_until;
    uint64_t done; /* The work of every call up to this serial has finished. */
    uint32_t incidents;
    uint32_t revisions;   /* of incidents, each time that an observation gives one better grounds */
    uint32_t allocations; /* how many are live */
    uint32_t may_be_capturing;
    uint32_t checking;    /* The debugger sets this under `texdump check`. */
    uint32_t has_ended;   /* The program's destructors have run. */
    uint32_t has_faulted; /* A kernel has crashed, so texels can no longer be read. */
    /* These are the addresses of the two tables in old_drivers.h, or 0 for one that is not kept. */
    uint64_t code, streams;
    uint64_t chunks[TD_JOURNAL_ENTRIES / TD_JOURNAL_CHUNK]; /* the addresses of the entries */
};

struct td_journal {
    struct td_journal_head head;
    struct td_incident incidents[TD_MOST_INCIDENTS];
    uint32_t buckets[TD_JOURNAL_BUCKETS];     /* the newest entry whose key has this hash */
    uint32_t allocations[TD_JOURNAL_ENTRIES]; /* the live ones' entries, sorted by address */
    char text[TD_JOURNAL_TEXT];               /* names, each ending in 0; the first is empty */
    struct td_stack stacks[TD_JOURNAL_STACKS];
};

static inline uint64_t td_entry_address(const struct td_journal_head *head, uint32_t index)
{
    return head->chunks[index / TD_JOURNAL_CHUNK] +
           index % TD_JOURNAL_CHUNK * sizeof(struct td_entry);
}

/* This is Fibonacci hashing: the factor is 2^64 over the golden ratio, and the top bits count. */
#define TD_GOLDEN_FACTOR 0x9e3779b97f4a7c15U
#define TD_HASH_SHIFT 40

static inline uint32_t td_hash(uint64_t key, uint32_t buckets)
{
    return (uint32_t)(key * TD_GOLDEN_FACTOR >> TD_HASH_SHIFT) % buckets;
}

/*
 * Returns whether this is the entry of the given object. Textures and surfaces share one numbering,
 * which each context has for itself.
 */
static inline bool td_entry_is(const struct td_entry *entry, uint32_t object, uint64_t key,
                               uint64_t context)
{
    if (object <= TD_OBJECT_SURFACE)
        return entry->key == key && entry->object <= TD_OBJECT_SURFACE && entry->context == context;
    return entry->key == key && entry->object == object;
}

/* Returns whether any copy into this memory would be in the journal by now. */
static inline bool td_sees_writes(const struct td_journal_head *head, const struct td_entry *memory)
{
    return head->state == TD_RECORDER_COMPLETE && head->opaque_copy < memory->created.serial &&
           !memory->is_open && !memory->writing;
}

/*
 * Returns whether `filled` has all that was written to this memory up to and with the launch that
 * has this serial. It may have later writes too.
 */
static inline bool td_knows_filled(const struct td_journal_head *head,
                                   const struct td_entry *memory, uint64_t launch)
{
    bool kernels_can_write = memory->has_surface || memory->object == TD_OBJECT_POINTER;
    return td_sees_writes(head, memory) &&
           (!kernels_can_write ||
            (head->observed_after < memory->created.serial && launch <= head->observed_until));
}

/* Returns whether the memory's graphics resource was unmapped at a call; UINT64_MAX is now. */
static inline bool td_was_unmapped(const struct td_entry *memory, uint64_t serial)
{
    for (uint32_t i = 0; i < TD_JOURNAL_PERIODS && memory->unmapped_for[i].start; i++)
        if (memory->unmapped_for[i].start < serial && serial <= memory->unmapped_for[i].end)
            return true;
    return false;
}

/* Returns the enum td_object whose handle or address this kind of resource starts with. */
static inline uint32_t td_object_behind(const CUDA_RESOURCE_DESC *resource)
{
    return resource->resType == CU_RESOURCE_TYPE_ARRAY             ? TD_OBJECT_ARRAY
           : resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY ? TD_OBJECT_MIPMAPPED
                                                                   : TD_OBJECT_POINTER;
}

/* Returns a texture's or an allocation's linear memory. The range is empty for an array. */
static inline struct td_range td_range_of(const struct td_entry *entry)
{
    const CUDA_RESOURCE_DESC *resource = &entry->arguments.resource;
    if (entry->object == TD_OBJECT_POINTER)
        return (struct td_range){entry->key, entry->size};
    if (entry->object != TD_OBJECT_TEXTURE || resource->resType < CU_RESOURCE_TYPE_LINEAR)
        return (struct td_range){0};
    return (struct td_range){resource->res.linear.devPtr,
                             resource->resType == CU_RESOURCE_TYPE_LINEAR
                                 ? resource->res.linear.sizeInBytes
                                 : resource->res.pitch2D.pitchInBytes *
                                       resource->res.pitch2D.height};
}

/*
 * Returns whether an event reaches into a range. A kernel's pointer counts as one byte, and every
 * event reaches an array, whose range is empty.
 */
static inline bool td_touches(const struct td_event *event, struct td_range range)
{
    return !range.size || (event->address < range.start + range.size &&
                           event->address + event->bytes + !event->bytes > range.start);
}

#endif
