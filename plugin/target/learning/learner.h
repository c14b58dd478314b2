/*
 * The learner works out a profile from the helper's memory, in which the driver has just recorded
 * objects with telling values (driver/specimens.h). It only searches: proof.c then decides whether
 * the result is kept, by reading every specimen as a command would.
 *
 * Most fields are found from clues. A clue says what a field holds in one record, and rules out
 * every offset at which that record holds something else. With enough specimens, only the field is
 * left, and any copies that the driver keeps of it.
 */
#ifndef TD_LEARNER_H
#define TD_LEARNER_H

#include "specimens.h"
#include "target/records/records.h"

#define TD_LONGEST_RECORD 65536 /* A search looks no further into one record. */

/* The helper, once it has made both sets of specimens. */
struct td_laboratory {
    const struct td_program *helper;
    const struct td_specimens *sets[2];
    /* Returns the bytes of an array's allocation as they lie, or NULL. They last until the next
     * call. */
    const uint8_t *(*read_raw)(void *context, const struct td_specimens *set,
                               struct td_allocation allocation);
    /* Returns what the driver now says of the GPU's architecture, or 0. */
    uint32_t (*ask_architecture)(void *context);
    void *context;
    /* These are the words of the first context's record that were 0 before it had any specimen. */
    bool was_empty[TD_LONGEST_RECORD / TD_POINTER_BYTES];
};

/* Fills in the profile's fields. It leaves in `parts` those that it found, which are not proved. */
struct td_error *td_learn(const struct td_laboratory *laboratory, struct td_profile *profile);
/* Takes out of the profile each part that does not read the specimens exactly. */
void td_prove(const struct td_laboratory *laboratory, struct td_profile *profile);
/* Does the same for the contexts, of which only `live` should be left, or with 0 none. */
void td_prove_ended(const struct td_program *helper, uint64_t live, struct td_profile *profile);

/* The rest is private to this folder. */

#define TD_MOST_OPEN_FIELDS 32
#define TD_MOST_NODES 65536 /* The driver has a few thousand allocations of its own. */

/* A field that has clues, but no offset yet. */
struct td_open_field {
    uint32_t *offset;
    uint32_t bytes;
    bool prefers_last;
    uint32_t count;
    uint16_t candidates[TD_LONGEST_RECORD / 8];
};

struct td_learner {
    const struct td_laboratory *laboratory;
    const struct td_specimens *set;   /* the one to learn from */
    const struct td_specimens *other; /* It serves only for what takes two contexts. */
    struct td_profile *profile;
    struct td_space memory;    /* the helper's, through a cache */
    struct td_records records; /* This reads that memory by the fields that are known so far. */
    uint64_t objects[TD_MOST_SPECIMENS]; /* the records of the set's textures and surfaces */
    enum td_profile_part part;           /* the one that is being learnt */
    uint32_t tilings;                    /* a bit for each part whose tiling has been found */
    uint32_t node_count;
    uint64_t nodes[TD_MOST_NODES]; /* of the tree of allocations, in order */
    uint32_t open_count;
    struct td_open_field open[TD_MOST_OPEN_FIELDS];
};

/* pages.c reads the helper's memory a page at a time, and keeps the pages. */

struct td_error *td_pages_open(const struct td_program *helper, struct td_space *memory);
void td_pages_close(struct td_space *memory);

/* clues.c finds the offsets of fields. Each clue names its field by where the offset is to go. */

/* Returns up to 8 bytes of the helper's memory as a number, which is 0 if they cannot be read. */
uint64_t td_value_at(const struct td_learner *learner, uint64_t address, size_t bytes);
/* Returns the word at this address if it points into the helper's heap, and otherwise 0. */
uint64_t td_link_at(const struct td_learner *learner, uint64_t address);
/* Returns whether a byte is part of an address, the host's or the device's. */
bool td_is_in_address(const struct td_learner *learner, uint64_t address);
/* Returns how far a search may look into a record without running into its neighbour. */
uint32_t td_record_bytes(const struct td_learner *learner, uint64_t record);

/* The field holds this number, in that many bytes. */
void td_expect(struct td_learner *learner, uint32_t *field, uint64_t record, uint64_t value,
               size_t bytes);
/* The field holds these bytes, whose address is a multiple of `alignment`. */
void td_expect_bytes(struct td_learner *learner, uint32_t *field, uint64_t record,
                     const void *value, size_t bytes, size_t alignment);
/* The field is a pointer into the heap. */
void td_expect_link(struct td_learner *learner, uint32_t *field, uint64_t record);
/* The field is a byte that is no part of an address, and two records share its bits under the mask,
 * or do not. */
void td_expect_alike(struct td_learner *learner, uint32_t *field, uint64_t one, uint64_t other,
                     uint8_t mask, bool is_alike);
/* If several offsets fit the field's clues, this takes the last of them and not the first. */
void td_prefer_last(struct td_learner *learner, uint32_t *field);
/*
 * Gives each open field its offset, and returns whether all have one. If they are read from a copy
 * of their record, then `size` is that copy's, and is raised to hold them. Otherwise it is NULL.
 */
bool td_settle(struct td_learner *learner, uint32_t *size);

/* paths.c finds the way from a context to another record. */

/* Tells whether a record is the one sought for that set of specimens. */
typedef bool (*td_goal)(struct td_learner *learner, const struct td_specimens *set,
                        uint64_t record);
/* Finds the shortest path that reaches the goal from the context of each set. */
bool td_find_path(struct td_learner *learner, td_goal goal, struct td_path *path);

/* Each of these learns the part of its name, and returns whether it found every field. */

bool td_learn_contexts(struct td_learner *learner);
bool td_learn_green(struct td_learner *learner);
bool td_learn_streams(struct td_learner *learner);
bool td_learn_variables(struct td_learner *learner);
bool td_learn_handles(struct td_learner *learner);
bool td_learn_table(struct td_learner *learner);
bool td_learn_planes(struct td_learner *learner);
bool td_learn_origins(struct td_learner *learner);
bool td_learn_tiling(struct td_learner *learner);
bool td_learn_faces(struct td_learner *learner);
/* Together, and in this order, these learn the descriptions. */
bool td_learn_arrays(struct td_learner *learner);
bool td_learn_resources(struct td_learner *learner);
bool td_learn_tree(struct td_learner *learner);
bool td_learn_allocations(struct td_learner *learner);

/* Returns the allocation that holds an array's texels, once the descriptions are known. */
struct td_allocation td_allocation_of(const struct td_learner *learner,
                                      const struct td_array_specimen *array);
/* Returns the array as a description of its own. */
struct td_description td_describe_specimen(const struct td_specimens *set,
                                           const struct td_array_specimen *array);

#endif
