/* This file makes a source of the values that the texture unit gives, by running fetch kernels. */
#include "arithmetic.h"
#include "cleanup.h"
#include "fetcher.h"
#include "stored.h"
#include "td_sampler.h"

#define BLOCK_SIDE 4       /* in texels, in every block-compressed format */
#define RESULT_REGISTERS 4 /* A fetch fills this many, whatever the texture's channels. */

struct fetch_source {
    struct td_source base;
    struct td_fetcher fetcher;
    bool sampled;
};

/* Returns the job that fetches at the centre of each texel in a box. */
static struct td_fetch_job job_for(const struct td_description *texture,
                                   const struct td_plane *plane, const struct td_box *box)
{
    const struct td_layout *layout = &texture->layout;
    struct td_box level = td_level_part(layout, plane->level).box;
    bool mipmapped = texture->resource == TD_RESOURCE_MIPMAPPED_ARRAY;
    struct td_fetch_job job = {
        .point = {.layer = (int32_t)plane->layer, .has_lod = mipmapped, .lod = (float)plane->level},
        .centres = true,
        .origin = {box->x, box->y, box->z},
        .extent = {box->width, box->height, box->depth},
        .unit = {(float)level.width, (float)level.height, (float)level.depth},
        .face = plane->face,
    };
    if (!td_is_normalized(texture))
        job.unit[0] = job.unit[1] = job.unit[2] = 1;
    return job;
}

/* Returns the part of the resource that lies behind a box, widened to whole blocks. */
static struct td_part blocks_behind(const struct td_description *texture,
                                    const struct td_plane *plane, const struct td_box *box)
{
    struct td_plane stored = td_plane_behind_view(texture, *plane);
    struct td_box level = td_level_part(&texture->stored, stored.level).box;
    struct td_box blocks = *box;
    td_cover(&blocks.x, &blocks.width, level.width, BLOCK_SIDE);
    td_cover(&blocks.y, &blocks.height, level.height, BLOCK_SIDE);
    return (struct td_part){stored.level, stored.layer, 1, stored.face, 1, blocks, 0};
}

static struct td_error *fetch_piece(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer)
{
    struct fetch_source *self = (struct fetch_source *)source;
    const struct td_description *texture = &self->fetcher.texture;
    /* The program's sampler, or another format's view, may reach texels anywhere. */
    if (self->sampled || texture->layout.format.type != texture->stored.format.type) {
        TD_TRY(td_fetcher_upload(&self->fetcher, NULL));
    } else {
        struct td_part blocks = blocks_behind(texture, plane, box);
        TD_TRY(td_fetcher_upload(&self->fetcher, &blocks));
    }
    struct td_fetch_job job = job_for(texture, plane, box);
    return td_fetcher_run(&self->fetcher, &job, buffer);
}

static struct td_error *read_values(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer)
{
    return td_read_in_pieces(source, fetch_piece, source->layout.format, plane, box, buffer);
}

static struct td_error *find_holes(struct td_source *source, const struct td_plane *plane,
                                   const struct td_box *box, void *buffer)
{
    struct td_fetcher *fetcher = &((struct fetch_source *)source)->fetcher;
    struct td_fetch_job job = job_for(&fetcher->texture, plane, box);
    job.holes = true;
    return td_fetcher_run(fetcher, &job, buffer);
}

static struct td_error *read_holes(struct td_source *source, const struct td_plane *plane,
                                   const struct td_box *box, void *buffer)
{
    return td_read_in_pieces(source, find_holes, (struct td_format){TD_TYPE_UINT8, 1}, plane, box,
                             buffer);
}

static void destroy(struct td_source *source)
{
    td_fetcher_release(&((struct fetch_source *)source)->fetcher);
    free(source);
}

static struct td_error *open_source(struct td_target *target, const struct td_description *texture,
                                    bool sampled, struct td_source **source)
{
    bool sparse = texture->storage == TD_STORAGE_SPARSE;
    struct fetch_source *self = malloc(sizeof *self);
    if (!self)
        return td_error_no_memory();
    struct td_error *error = td_fetcher_init(target, texture, sampled, &self->fetcher);
    self->base = (struct td_source){texture->layout, read_values, sparse ? read_holes : NULL,
                                    .destroy = destroy};
    self->base.layout.format = self->fetcher.format;
    self->sampled = sampled;
    if (error)
        destroy(&self->base);
    else
        *source = &self->base;
    return error;
}

struct td_error *td_open_fetched(struct td_target *target, const struct td_description *texture,
                                 bool sampled, struct td_source **source)
{
    if (texture->storage == TD_STORAGE_SPARSE && texture->layout.shape == TD_SHAPE_CUBE)
        return td_error_create(TD_ERROR_INPUT,
                               "no fetch tells a sparse cubemap's holes from its texels; use "
                               "texfetch --live for single values");
    return open_source(target, texture, sampled, source);
}

struct td_error *td_open_sampler(struct td_target *target, const struct td_description *texture,
                                 struct td_source **source)
{
    return open_source(target, texture, true, source);
}

struct td_error *td_fetch(struct td_source *sampler, const struct td_fetch *fetch, uint32_t bits[4],
                          bool *hole)
{
    struct td_fetcher *own = &((struct fetch_source *)sampler)->fetcher;
    struct td_fetch_job job = {.point = fetch->point, .extent = {1, 1, 1}};
    TD_TRY(td_fetcher_upload(own, NULL));
    /* A shallow copy shares the replica, and lets this one fetch have its own shape and sampler. */
    struct td_fetcher borrowed = *own;
    borrowed.format = (struct td_format){TD_TYPE_UINT32, RESULT_REGISTERS};
    borrowed.variant.shape = fetch->shape;
    borrowed.variant.gradient = fetch->gradient;
    if (fetch->other) {
        borrowed.texture.sampler = borrowed.replica.sampler = *fetch->other;
        borrowed.own_handle = false;
    }
    TD_TRY(td_fetcher_run(&borrowed, &job, bits));
    job.holes = hole && sampler->read_holes;
    return job.holes ? td_fetcher_run(own, &job, hole) : NULL;
}
