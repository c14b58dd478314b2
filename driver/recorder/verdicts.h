/*
 * This header declares the parts of the recorder that find mistakes of lifetime and order, for
 * `texdump check`. All of their functions need the lock, unless they say otherwise.
 *
 * A launch is dealt with twice. Before it is made, presumed.c takes it to use whatever its
 * arguments name, and whatever earlier launches from its place have reached. What looks wrong then
 * is a "suspicion", which asks for the launch to be observed. When an observation comes, settled.c
 * puts the real uses in place of the presumed ones and judges them in the same way. A suspicion
 * that comes up again is confirmed, and the others are dismissed. With no observation it stays
 * open, and the plugin makes a note of it, unless the kernel's types confirm it.
 *
 *     presumed.c, settled.c  turn a launch into uses
 *     transfers.c            does the same for a copy
 *     accesses.c             keeps the latest reads and writes, and finds those that race
 *     suspicion.c            keeps the incidents, and how each stands
 *     places.c               keeps what carries over to the next launch from a place
 */
#ifndef TD_VERDICTS_H
#define TD_VERDICTS_H

#include "recorder.h"

/* Tells whether an event is a launch of which it is only presumed what it does. */
static inline bool td_is_presumed(const struct td_event *event)
{
    return event->what == TD_WHAT_GIVEN && event->grounds != TD_GROUNDS_OBSERVED;
}

/* The kernels of a graph share the serial of its launch, so the name is compared too. */
static inline bool td_is_same_launch(const struct td_event *a, const struct td_event *b)
{
    return a->serial == b->serial && a->kernel == b->kernel;
}

/* Tells whether textures or surfaces can be over this memory. Only such memory is judged. */
static inline bool td_holds_texels(const struct td_entry *memory)
{
    return memory->object != TD_OBJECT_POINTER || memory->has_texture;
}

/* Tells whether a texture is over a whole mipmapped array, and not one of its levels. */
static inline bool td_has_levels(const struct td_entry *texture)
{
    return texture->arguments.resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
}

/* accesses.c */

/* An access is one call's read or write of a part of one memory. */
struct td_area_access {
    struct td_event event;
    struct td_area area;
    struct td_entry_ref memory;
    /* This is the texture, surface or allocation that a kernel names, or a copy's destination. */
    struct td_entry_ref subject;
    uint64_t earlier; /* the number of the memory's last access of the same kind before this one */
    bool writes;
    bool is_void; /* It was presumed, and its launch has been observed since. */
};

/* Keeps an access, and suspects each one that races with it. */
void td_add_access(struct td_entry *memory, const struct td_entry *subject,
                   const struct td_event *event, struct td_area area, bool writes);
/* Adds a write that has surely been made to the memory's `filled`. */
void td_note_filled(struct td_entry *memory, struct td_area area, const struct td_event *write);
/*
 * Gives the presumed accesses of a launch one at a time, and then NULL. Start with a cursor of 0.
 * The pointer is good until the next access is added.
 */
struct td_area_access *td_next_presumed(const struct td_event *launch, uint64_t *cursor);
/* Checks that what has used an entry comes before its destruction, which has just been noted. */
void td_suspect_ended(struct td_entry *entry);

/* suspicion.c. Where it says "texture", a surface will do as well. */

struct td_suspicion {
    uint32_t kind; /* enum td_incident_kind */
    const struct td_event *event;
    const struct td_event *cause; /* This and `entry` may be NULL. */
    const struct td_entry *entry;
    uint64_t key;      /* It replaces the entry's, unless it is 0. */
    bool is_uncertain; /* as in td_incident */
};

/* Adds an incident or counts a repeat, and asks for the observations that would settle it. */
void td_suspect(struct td_suspicion suspicion);
/*
 * Observed uses are judged between these two. The second dismisses what has not come up again, as
 * far as the observation has all of the launch's handles, and all of its writes through pointers.
 */
void td_begin_settling(void);
void td_end_settling(const struct td_event *launch, bool knows_handles, bool knows_writes);
/* Dismisses what is suspected of a parameter at a place, since it has turned out to be a number. */
void td_dismiss_parameter(const struct td_event *given);
/* Checks a use of a texture. Returns whether it or its memory had been destroyed by then. */
bool td_suspect_dead(struct td_entry *texture, const struct td_event *given);
/* Checks that something has written a texture that a launch reads, and has its texels examined. */
void td_suspect_contents(struct td_entry *texture, const struct td_entry *memory,
                         const struct td_event *given);
/* Takes the last chance to examine a texture, before it is destroyed. */
void td_examine_last(struct td_entry *texture);

/* places.c. A place is a kernel together with the stack that launches it. */

/* This is what observed launches have done through one word of their arguments. */
struct td_role {
    uint16_t parameter, offset;
    bool reads, writes;
    bool takes_most; /* The last one reached most of the texture, surface or allocation. */
    /* For a pointer, these are the bytes that it wrote, counted from where it points. */
    uint64_t first, size;
};

#define TD_MOST_ROLES 12

/* This counts the chances for something costly, of which ever fewer are taken. */
struct td_chances {
    uint32_t count;
};

struct td_place {
    uint32_t stack, kernel;
    uint64_t launches;
    uint64_t last_launch; /* the serial of the one before the current one */
    uint64_t numbers;     /* a bit for each parameter that has held a number which is no handle */
    uint32_t wanted;      /* So many more of its launches are to be observed. */
    /* These say that an observed launch did not use a handle, or write through a pointer, with no
     * role. */
    bool knows_handles, knows_writes;
    struct td_role roles[TD_MOST_ROLES];
    uint32_t role_count;
    /* These are the textures and surfaces that a launch reached other than by an argument. */
    uint32_t reached_count;
    struct td_entry_ref *reached;
    uint64_t reached_at; /* the serial of that launch */
    /* These two are for a kernel whose tables the debugger has to search. */
    struct td_chances after_creation, after_loss;
    uint64_t textures_seen; /* how many had been created at the last such chance */
};

/* Finds or adds the place of a launch. Gives NULL if there is no room, and nothing carries over. */
struct td_place *td_place_of(const struct td_event *launch);
/* Gives NULL if no observed launch has used the word that `given` names. */
struct td_role *td_role_of(struct td_place *place, const struct td_event *given);
/* Gives the enum td_grounds for presuming that a launch uses the word that `given` names. */
uint32_t td_grounds_of(const struct td_event *given);
void td_learn_role(struct td_place *place, struct td_role role);
/* Notes that a whole argument has held a small number that was never a handle. */
void td_note_number(const struct td_event *given);
/* Empties the place's list of what is reached, unless this same launch has begun it. */
void td_begin_reached(struct td_place *place, const struct td_event *launch);
void td_add_reached(struct td_place *place, const struct td_entry *handle);
/* Asks that the next launches from the place of this one be observed. */
void td_want_observed(const struct td_event *launch, uint32_t launches);
/* Counts a chance, and tells whether to take it: the first, second, fourth, eighth and so on. */
bool td_take_chance(struct td_chances *chances);

/* presumed.c */

enum td_launched {
    TD_LAUNCHED_KERNEL,
    TD_LAUNCHED_GRAPH,
    TD_LAUNCHED_INTO_CAPTURE, /* It runs nothing, and does not count. */
};

/* Notes that a launch or a graph's launch has got its serial, before any of its uses. */
void td_begin_launch(const struct td_event *launch, enum td_launched launched);
/* Gives the serial of the launch before this one, or its own if that has been forgotten. */
uint64_t td_launch_before(const struct td_event *launch);
/*
 * Gives the serial of the last launch whose writes count for a read. That is the reader's own if it
 * has been observed, or is a graph, in which one node may write what the next reads.
 */
uint64_t td_last_writer(const struct td_event *given);
/* Notes and judges a launch's use of an entry. `given` says by which word, and on what grounds. */
void td_presume_use(struct td_entry *entry, struct td_event given);
/* Only notes it, as suits a launch that is captured. That is judged when its graph runs. */
void td_note_given(struct td_entry *entry, struct td_event given);
/*
 * Presumes the uses that carry over from earlier launches. Call it once for each kernel of a
 * launch, after its arguments. Returns whether that kernel ought to be observed.
 */
bool td_presume_the_rest(const struct td_event *launch, uint64_t function, uint64_t context);
/* While a launch has a ticket, its tables are not searched. Either takes 0 for no ticket. */
void td_begin_ticket(const struct td_event *launch, uint32_t ticket);
void td_end_ticket(uint32_t ticket);

/* transfers.c has this, and the two functions in calls.h that note a copy. */

/* Tells whether the host has yet to wait for the last copy or memset. */
bool td_is_copy_under_way(void);

#endif
