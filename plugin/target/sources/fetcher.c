#include "fetcher.h"

#include "arithmetic.h"
#include "bands.h"
#include "cleanup.h"
#include "stored.h"
#include "td_sampler.h"

/*
 * These are the fetchers that have a replica, the newest first. Replicas take the program's GPU
 * memory, so only as many stay as a comparison needs.
 */
static struct td_fetcher *with_replica[2];

static struct td_variant variant_of(const struct td_fetcher *fetcher)
{
    static const uint32_t returns[] = {[TD_NUMBER_UNSIGNED] = TD_RETURN_UINT,
                                       [TD_NUMBER_SIGNED] = TD_RETURN_INT,
                                       [TD_NUMBER_FLOAT] = TD_RETURN_FLOAT,
                                       [TD_NUMBER_ENCODED] = TD_RETURN_FLOAT};
    return (struct td_variant){td_fitting_shape(&fetcher->texture),
                               returns[td_type_info(fetcher->format.type)->number], false};
}

static struct td_sampler point_sampler(const struct td_description *texture)
{
    const struct td_type_traits *type = td_type_info(texture->layout.format.type);
    return (struct td_sampler){
        .address = {TD_ADDRESS_CLAMP, TD_ADDRESS_CLAMP, TD_ADDRESS_CLAMP},
        .normalized_coords = texture->resource == TD_RESOURCE_MIPMAPPED_ARRAY,
        .normalized_read = type->normalized,
        .srgb = type->srgb,
        .mip_max = (float)texture->stored.levels,
    };
}

struct td_error *td_fetcher_init(struct td_target *target, const struct td_description *texture,
                                 bool sampled, struct td_fetcher *fetcher)
{
    *fetcher = (struct td_fetcher){
        .target = target, .options = td_target_options(target), .texture = *texture};
    if (sampled && !texture->has_sampler)
        return td_error_create(TD_ERROR_INPUT,
                               "only a texture has a sampler to fetch through; give "
                               "a texture object or reference");
    if (!sampled)
        fetcher->texture.sampler = point_sampler(texture);
    fetcher->own_handle = sampled && texture->object == TD_OBJECT_TEXTURE;
    fetcher->format = td_fetched_format(&fetcher->texture);
    fetcher->variant = variant_of(fetcher);
    if (td_lacks_border(&fetcher->texture) && !(fetcher->options->live && fetcher->own_handle))
        return td_error_create(
            TD_ERROR_INPUT, "this driver does not tell the sampler's border colour, so a replica "
                            "could fetch other values; use --live at a stop where the GPU is idle");

    /* A live fetch from memory that is not there would crash the program's context. */
    uint64_t row_bytes = td_row_bytes(texture->stored.format, texture->stored.width);
    if (!td_is_array(texture) && texture->storage != TD_STORAGE_FREED &&
        td_span(texture->pitch, row_bytes, texture->stored.height) > texture->capacity)
        return td_error_create(TD_ERROR_INPUT,
                               "the texture reaches past its allocation, so a fetch could fault; "
                               "texprint with --region shows the part that exists");
    TD_TRY(td_check_view(texture));
    if (!fetcher->options->live || texture->storage != TD_STORAGE_SPARSE)
        TD_TRY(td_open_resource(target, texture, &fetcher->resource));
    return td_target_gpu(target, texture->context, &fetcher->gpu);
}

static void drop_replica(struct td_fetcher *fetcher)
{
    struct td_request request = {.operation = TD_OP_DESTROY,
                                 .context = fetcher->replica.context,
                                 .texture = fetcher->replica};
    if (fetcher->replica.address && td_helper_is_alive(&fetcher->helper))
        td_error_destroy(td_mailbox_send(&fetcher->helper, &request));
    fetcher->replica.address = 0;
    fetcher->complete = false;
    if (with_replica[0] == fetcher)
        with_replica[0] = with_replica[1];
    if (with_replica[1] == fetcher || with_replica[1] == with_replica[0])
        with_replica[1] = NULL;
}

void td_fetcher_release(struct td_fetcher *fetcher)
{
    drop_replica(fetcher);
    td_source_destroy(fetcher->resource);
}

static struct td_error *create_replica(struct td_fetcher *fetcher)
{
    if (with_replica[1])
        drop_replica(with_replica[1]);
    struct td_request request = {.operation = TD_OP_CREATE,
                                 .any_gpu = td_target_program(fetcher->target)->stop->core != NULL,
                                 .gpu = fetcher->gpu,
                                 .texture = fetcher->texture};
    TD_TRY(td_helper_start(fetcher->options, td_target_driver(fetcher->target), &fetcher->helper));
    TD_TRY(td_mailbox_send(&fetcher->helper, &request));
    fetcher->replica = request.texture;
    fetcher->staging = request.staging;
    with_replica[1] = with_replica[0];
    with_replica[0] = fetcher;
    return NULL;
}

static struct td_error *upload(struct td_fetcher *fetcher, const struct td_part *part)
{
    struct td_bands bands = td_bands_begin(fetcher->replica.stored.format, part, TD_STAGING_BYTES);
    TD_AUTO_FREE void *bytes = malloc(td_min(bands.total, TD_STAGING_BYTES));
    if (!bytes)
        return td_error_no_memory();
    for (struct td_band band; td_bands_next(&bands, &band);) {
        struct td_request request = {
            .operation = TD_OP_UPLOAD,
            .context = fetcher->replica.context,
            .wait = fetcher->options->timeout,
            .texture = fetcher->replica,
            .transfer = td_box_transfer(&fetcher->replica, &band.plane, &band.box)};
        TD_TRY(td_work_progress(band.offset, bands.total));
        TD_TRY(td_source_read(fetcher->resource, &band.plane, &band.box, bytes));
        TD_TRY(td_write(&fetcher->helper.space, fetcher->staging, bytes, band.bytes));
        TD_TRY(td_mailbox_send(&fetcher->helper, &request));
    }
    return NULL;
}

struct td_error *td_fetcher_upload(struct td_fetcher *fetcher, const struct td_part *part)
{
    if (fetcher->options->live || fetcher->complete)
        return NULL;
    if (!fetcher->replica.address)
        TD_TRY(create_replica(fetcher));
    if (part)
        return upload(fetcher, part);
    for (uint32_t level = 0; level < fetcher->texture.stored.levels; level++) {
        struct td_part whole = td_level_part(&fetcher->texture.stored, level);
        TD_TRY(upload(fetcher, &whole));
    }
    fetcher->complete = true;
    return NULL;
}

/* Sends a request to the program under --live, and otherwise to the helper. */
static struct td_error *send_to_runner(struct td_fetcher *fetcher, struct td_request *request,
                                       struct td_payload payload)
{
    return fetcher->options->live ? td_target_send(fetcher->target, TD_NEED_GPU, request, payload)
                                  : td_mailbox_send(&fetcher->helper, request);
}

/* The helper compiles the kernel into its own scratch space. The program needs a copy of that. */
static struct td_error *load_kernel(struct td_fetcher *fetcher, uint64_t context)
{
    const char *driver = td_target_driver(fetcher->target);
    struct td_request request = {
        .operation = TD_OP_LOAD, .context = context, .variant = fetcher->variant};
    uint32_t size = 0;
    TD_AUTO_FREE void *cubin = NULL;
    TD_TRY(td_kernel_compile(fetcher->options, driver, request.variant, fetcher->gpu.architecture,
                             &size));
    if (fetcher->options->live) {
        struct td_mailbox helper;
        if (!(cubin = malloc(size)))
            return td_error_no_memory();
        TD_TRY(td_helper_start(fetcher->options, driver, &helper));
        TD_TRY(td_read(&helper.space, td_mailbox_scratch(&helper), cubin, size));
    }
    return send_to_runner(fetcher, &request,
                          (struct td_payload){.sent = cubin, .sent_bytes = size});
}

struct td_error *td_fetcher_run(struct td_fetcher *fetcher, const struct td_fetch_job *job,
                                void *result)
{
    bool live = fetcher->options->live;
    const struct td_space *runner =
        live ? &td_target_program(fetcher->target)->host : &fetcher->helper.space;
    const struct td_description *texture = live ? &fetcher->texture : &fetcher->replica;
    struct td_request request = {.operation = TD_OP_FETCH,
                                 .context = texture->context,
                                 .wait = fetcher->options->timeout,
                                 .texture = *texture,
                                 .variant = fetcher->variant,
                                 .job = *job};
    request.job.texture = live && fetcher->own_handle ? texture->handle : 0;
    request.job.channels = fetcher->format.channels;
    request.job.channel_bytes = td_type_info(fetcher->format.type)->bytes;
    struct td_error *error = send_to_runner(fetcher, &request, (struct td_payload){0});
    if (error && request.status == TD_STATUS_NO_KERNEL) {
        td_error_destroy(error);
        TD_TRY(load_kernel(fetcher, texture->context));
        error = send_to_runner(fetcher, &request, (struct td_payload){0});
    }
    if (error)
        return error;
    uint64_t texels = (uint64_t)job->extent[0] * job->extent[1] * job->extent[2];
    return td_read(runner, request.staging, result,
                   texels * (job->holes ? 1 : td_format_bytes(fetcher->format)));
}
