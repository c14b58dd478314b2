/*
 * This header lists the textures, surfaces and buffers that a launch can reach, which are called
 * its uses. driver/launch.h has what this shares with the recorder. The caller provides the room
 * for every result.
 */
#ifndef TD_USES_H
#define TD_USES_H

#include "td_launch.h"

/* A use, with what the driver says of it. */
struct td_found_use {
    struct td_use use;
    bool is_missing; /* Its type says that it is a use, but it is 0 or in no allocation. */
    /*
     * These are a buffer's size in bytes and its shape. Nothing tells more, so it is taken as one
     * row that runs to the end of its allocation.
     */
    uint64_t size;
    struct td_typed shape;
};

/*
 * Lists the uses in a launch's arguments and variables, in their order. A guess that names nothing
 * live is left out. `uses` needs room for one for each word.
 */
TD_API struct td_error *td_uses_of(struct td_target *target, const struct td_argument arguments[],
                                   uint32_t argument_count, struct td_found_use uses[],
                                   TD_OUT uint32_t *count);
/* Returns the enum td_basis for taking a word of this enum td_word_type as a handle. */
TD_API uint32_t td_basis_of_handle(uint32_t type);

#endif
