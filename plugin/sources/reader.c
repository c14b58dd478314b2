#include "reader.h"

#include "arithmetic.h"
#include "cleanup.h"
#include "locate.h"

/* How long a copy may stall where the debugger can read instead. */
#define STALL_SECONDS 0.4

bool td_is_array(const struct td_description *texture)
{
    return texture->resource == TD_RESOURCE_ARRAY ||
           texture->resource == TD_RESOURCE_MIPMAPPED_ARRAY;
}

struct td_transfer td_box_transfer(const struct td_description *texture,
                                   const struct td_plane *plane, const struct td_box *box)
{
    struct td_format format = texture->stored.format;
    uint32_t block = td_type_info(format.type)->block;
    uint32_t faces = td_level_part(&texture->stored, 0).faces;
    struct td_transfer transfer = {
        .level = plane->level,
        .x = td_row_bytes(format, box->x),
        .y = box->y / block,
        .z = (uint64_t)plane->layer * faces + plane->face + box->z,
        .row_bytes = td_row_bytes(format, box->width),
        .rows = td_divide_up(box->height, block),
        .slices = box->depth,
        .pitch = texture->pitch,
    };
    if (!td_is_array(texture))
        transfer.x += transfer.y * transfer.pitch;
    return transfer;
}

struct td_error *td_reader_init(const struct td_target *target,
                                const struct td_description *texture, struct td_reader *reader)
{
    static const char *const unreadable[] = {
        [TD_STORAGE_SPARSE] = "a sparse array has no stored bytes to copy; read its values with "
                              "--live, at a stop where the GPU is idle",
        [TD_STORAGE_DEFERRED] =
            "the array has deferred mapping, and reading it unmapped would crash "
            "the program's context, so texdump does not",
        [TD_STORAGE_FREED] =
            "the memory behind it has been freed; stop before that, or destroy the "
            "texture first",
    };
    if (unreadable[texture->storage % TD_COUNT(unreadable)])
        return td_error_with_message(TD_ERROR_INPUT, unreadable[texture->storage]);
    if (texture->stored.format.type == TD_TYPE_UNKNOWN)
        return td_error_create(TD_ERROR_INPUT,
                               "texdump does not know array format 0x%x; of a video array, give a "
                               "plane (cuArrayGetPlane)",
                               texture->array_format);
    /* Under cuda-gdb, a copy of managed memory blocks inside the driver. */
    bool by_debugger = target->read_route == TD_READ_DEBUGGER ||
                       (texture->storage == TD_STORAGE_MANAGED && target->under_cuda_gdb);
    if (by_debugger && !target->read_device && texture->storage != TD_STORAGE_HOST)
        return td_error_create(TD_ERROR_INPUT,
                               "reading device memory through the debugger needs cuda-gdb 12.7 or "
                               "later");
    *reader = (struct td_reader){.target = target, .texture = *texture, .by_debugger = by_debugger};
    return NULL;
}

static struct td_error *read_run(const struct td_reader *reader, uint64_t offset, void *bytes,
                                 uint64_t size)
{
    if (reader->texture.storage == TD_STORAGE_HOST)
        return td_target_read(reader->target, reader->texture.host_address + offset, bytes, size);
    return reader->target->read_device(reader->texture.address + offset, bytes, size);
}

/* Each read has a high fixed cost, so rows that lie close are read together. */
static struct td_error *read_rows(const struct td_reader *reader, const struct td_transfer *rows,
                                  char *out)
{
    if (rows->rows == 1)
        return read_run(reader, rows->x, out, rows->row_bytes);
    uint64_t step = td_max(TD_STAGING_BYTES / rows->pitch, 1);
    TD_AUTO_FREE char *run = malloc(td_span(rows->pitch, rows->row_bytes, step));
    if (!run)
        return td_error_no_memory();
    for (uint64_t first = 0; first < rows->rows; first += step) {
        uint64_t count = td_min(step, rows->rows - first);
        TD_TRY(td_work_check());
        TD_TRY(read_run(reader, rows->x + first * rows->pitch, run,
                        td_span(rows->pitch, rows->row_bytes, count)));
        for (uint64_t row = 0; row < count; row++)
            memcpy(out + (first + row) * rows->row_bytes, run + row * rows->pitch, rows->row_bytes);
    }
    return NULL;
}

static struct td_error *read_directly(struct td_reader *reader, const struct td_transfer *transfer,
                                      void *buffer)
{
    if (!td_is_array(&reader->texture))
        return read_rows(reader, transfer, buffer);
    if (!reader->located)
        TD_TRY(td_locate_array(reader->target, &reader->texture, &reader->tiling));
    reader->located = true;
    return td_untile(&reader->tiling, reader->target->read_device, transfer, buffer);
}

struct td_error *td_reader_read(struct td_reader *reader, const struct td_transfer *transfer,
                                void *buffer)
{
    const struct td_target *target = reader->target;
    if (reader->by_debugger || reader->texture.storage == TD_STORAGE_HOST)
        return read_directly(reader, transfer, buffer);

    bool has_fallback =
        target->read_device && target->kernels_stopped && target->read_route == TD_READ_AUTO;
    struct td_request request = {.operation = TD_OP_COPY,
                                 .context = reader->texture.context,
                                 .wait = has_fallback ? STALL_SECONDS : target->timeout,
                                 .impatient = has_fallback,
                                 .texture = reader->texture,
                                 .transfer = *transfer};
    struct td_error *error = td_target_request(target, 0, &request);
    if (!error)
        return td_target_read(target, request.staging, buffer,
                              transfer->row_bytes * transfer->rows * transfer->slices);
    if (!has_fallback || (error->code != TD_ERROR_STALLED && error->code != TD_ERROR_BLOCKED))
        return error;
    td_error_destroy(error);
    reader->by_debugger = true;
    return read_directly(reader, transfer, buffer);
}
