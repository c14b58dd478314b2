/* This file makes a kernel's twin from an image. */
#include "td_twin.h"

#include <stdio.h>
#include <stdlib.h>

struct td_error *td_twin_create(const struct td_image *image, uint32_t architecture,
                                const char *symbol, uint32_t most_registers, struct td_twin **twin)
{
    (void)image, (void)architecture, (void)symbol, (void)most_registers;
    if (!(*twin = calloc(1, sizeof **twin)))
        return td_error_no_memory();
    (*twin)->obstacle = TD_OBSTACLE_NOT_UNDERSTOOD;
    snprintf((*twin)->reason, sizeof(*twin)->reason, "its PTX is not understood");
    return NULL;
}

void td_twin_destroy(struct td_twin *twin)
{
    free(twin);
}

const char *td_twin_name(const struct td_twin *twin, uint32_t offset)
{
    return offset < twin->names_bytes ? (const char *)twin->names + offset : "";
}
