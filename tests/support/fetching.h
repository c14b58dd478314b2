/* Gives kernels on the stand-in the bodies by which they are observed to fetch and to store. */
#ifndef FETCHING_H
#define FETCHING_H

#include "../standin/body.h"
#include "launching.h"
#include "sites.h"

#define WORD_OF(launch, index) (*(const unsigned long long *)(launch)->kernel->kernelParams[index])

/* The first site fetches the first texel of the texture in the first argument. */
static inline void fetch_first_texel(const struct standin_launch *launch)
{
    launch->use_handle(0, (struct standin_thread){0}, WORD_OF(launch, 0),
                       (struct standin_coordinates){.x = 0.5, .y = 0.5});
}

#endif
