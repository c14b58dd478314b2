/* Runs fetch kernels on a texture: live in the program, or on a replica in the helper. */
#ifndef TD_FETCHER_H
#define TD_FETCHER_H

#include "helper.h"
#include "target/backends/access.h"

struct td_fetcher {
    struct td_target *target;
    const struct td_options *options;
    struct td_description texture; /* with the sampler to fetch through */
    bool own_handle;               /* that sampler is the one of the program's handle */
    struct td_format format;       /* of a fetch's result */
    struct td_variant variant;
    struct td_gpu gpu;

    /* Without --live: */
    struct td_source *resource;
    struct td_mailbox helper;
    struct td_description replica; /* its address is 0 while there is none */
    uint64_t staging;
    bool complete; /* the replica holds every texel */
};

/* Unless `sampled`, fetches go through a point sampler that reaches every level. */
struct td_error *td_fetcher_init(struct td_target *target, const struct td_description *texture,
                                 bool sampled, struct td_fetcher *fetcher);
void td_fetcher_release(struct td_fetcher *fetcher);

/* Gives the replica, if there is one, a part of the resource, or with NULL all of it. */
struct td_error *td_fetcher_upload(struct td_fetcher *fetcher, const struct td_part *part);
/* The result must fit the staging buffer. */
struct td_error *td_fetcher_run(struct td_fetcher *fetcher, const struct td_fetch_job *job,
                                void *result);

#endif
