/*
 * This module opens the two sides of a comparison: the texture, and its reference, which is a file,
 * another texture or a pointer. It also words the errors that concern them.
 *
 * The sides own the reference's file and array. The sources belong to their textures, which the
 * sides borrow, as they do the request.
 */
#ifndef TD_SIDES_H
#define TD_SIDES_H

#include "td_diff.h"
#include "texels/files/array.h"

#include <string.h>

struct td_sides {
    const struct td_diff_request *request;
    struct td_texture *texture;
    struct td_source *actual;
    struct td_part part, whole; /* the selected part, and all of its level */
    bool blocks;                /* both sides are encoded, and are compared without decoding */
    struct td_array array;      /* the reference's numbers */
    struct td_source *other;    /* the values of a reference that is a texture */
    struct td_memory *file;
};

/* Returns the index of a letter in "rgba", or 4 for any other. */
static inline uint32_t td_channel_of(char letter)
{
    return strcspn("rgba", (char[]){letter, '\0'});
}

/* The caller releases the sides, even after a failure. */
struct td_error *td_sides_open(struct td_texture *texture, const struct td_diff_request *request,
                               struct td_sides *sides);
void td_sides_release(struct td_sides *sides);

/* Puts the reference's name before the message of an error, if there is one. */
struct td_error *td_with_reference_name(const struct td_sides *sides, struct td_error *error);
/* Returns an error that gives the sizes of both sides, followed by `advice`. */
struct td_error *td_wrong_size_error(const struct td_sides *sides, const char *advice);

#endif
