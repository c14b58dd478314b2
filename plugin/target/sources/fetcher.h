/*
 * A fetcher runs fetch kernels on one texture. With --live they run in the program. Otherwise they
 * run in the helper process, on a replica: a texture that is made like the program's, and filled
 * with its stored bytes.
 *
 * Initialise the fetcher, upload the texels that the fetches may reach, and then run them. It
 * borrows the target and owns the replica, and must be released even if initialising it has failed.
 */
#ifndef TD_FETCHER_H
#define TD_FETCHER_H

#include "helper.h"
#include "target/backends/access.h"

struct td_fetcher {
    struct td_target *target;
    const struct td_options *options;
    struct td_description texture; /* with the sampler to fetch through */
    bool own_handle;               /* That sampler is the one of the program's handle. */
    struct td_format format;       /* of a fetch's result */
    struct td_variant variant;
    struct td_gpu gpu;

    /* The rest is used only without --live. */
    struct td_source *resource; /* the stored bytes, from which the replica is filled */
    struct td_mailbox helper;
    struct td_description replica; /* Its address is 0 while there is none. */
    uint64_t staging;              /* the address of the helper's staging buffer */
    bool complete;                 /* The replica holds every texel. */
};

/* Unless `sampled`, fetches go through a point sampler that reaches every level. */
struct td_error *td_fetcher_init(struct td_target *target, const struct td_description *texture,
                                 bool sampled, struct td_fetcher *fetcher);
void td_fetcher_release(struct td_fetcher *fetcher);

/*
 * Copies a part of the resource, or with NULL all of it, to the replica, which is created if need
 * be. With --live it does nothing.
 */
struct td_error *td_fetcher_upload(struct td_fetcher *fetcher, const struct td_part *part);
/* Runs a job, whose result must fit the staging buffer. */
struct td_error *td_fetcher_run(struct td_fetcher *fetcher, const struct td_fetch_job *job,
                                void *result);

#endif
