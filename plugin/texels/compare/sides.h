/* The texture and its reference, opened. */
#ifndef TD_SIDES_H
#define TD_SIDES_H

#include "td_diff.h"
#include "texels/files/array.h"

#include <string.h>

struct td_sides {
    const struct td_diff_request *request;
    struct td_texture *texture;
    struct td_source *actual;
    struct td_part part, whole;
    bool blocks; /* both are encoded, and stay so */
    struct td_array array;
    struct td_source *other; /* the values of a reference that is a texture */
    struct td_memory *file;
};

/* The index of one of the letters "rgba". */
static inline uint32_t td_channel_of(char letter)
{
    return strcspn("rgba", (char[]){letter, '\0'});
}

/* Release them even after a failure. */
struct td_error *td_sides_open(struct td_texture *texture, const struct td_diff_request *request,
                               struct td_sides *sides);
void td_sides_release(struct td_sides *sides);

/* Puts the reference's name before the message of an error, if there is one. */
struct td_error *td_in_reference(const struct td_sides *sides, struct td_error *error);
/* Gives the sizes of both. */
struct td_error *td_sides_disagree(const struct td_sides *sides, const char *advice);

#endif
