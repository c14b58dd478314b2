/*
 * This source gives bfloat16 values as float32, so that the code that reads it need not know the
 * type. A bfloat16 is the upper half of a float32.
 */
#include "td_source.h"

#include <stdlib.h>
#include <string.h>

struct widened {
    struct td_source base;
    struct td_source *input;
};

static struct td_error *read_texels(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer)
{
    struct td_source *input = ((struct widened *)source)->input;
    TD_TRY(td_source_read(input, plane, box, buffer));
    /* The numbers are widened in place, so the last goes first. */
    for (uint64_t i = td_box_bytes(input->layout.format, box) / 2; i--;) {
        uint16_t halves[2] = {0};
        memcpy(&halves[1], (char *)buffer + 2 * i, 2);
        memcpy((char *)buffer + 4 * i, halves, 4);
    }
    return NULL;
}

static void destroy(struct td_source *source)
{
    free(source);
}

struct td_error *td_source_widened(struct td_source *input, struct td_source **source)
{
    struct widened *self = malloc(sizeof *self);
    if (!self)
        return td_error_no_memory();
    *self = (struct widened){{input->layout, read_texels, .destroy = destroy}, input};
    self->base.layout.format.type = TD_TYPE_FLOAT32;
    *source = &self->base;
    return NULL;
}
