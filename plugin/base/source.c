/*
 * These are the bounds checks that stand in front of every source and memory. The `read` behind
 * them is in target/sources/ for the program's texels. The other sources are under texels/, such as
 * those in texels/views/ over bytes or over another source.
 */
#include "td_source.h"

#include "arithmetic.h"
#include "bands.h"

#include <inttypes.h>

#define LARGEST_TEXEL_BYTES 16 /* A texture's texel has at most four channels of four bytes. */

static bool inside(uint32_t start, uint32_t length, uint32_t size)
{
    return length && (uint64_t)start + length <= size;
}

static bool on_blocks(uint32_t start, uint32_t length, uint32_t size, uint32_t block)
{
    return start % block == 0 && (length % block == 0 || start + length == size);
}

/* Returns whether the box lies in the part. If so, `place` is where the part's copy has it. */
static bool find_kept(const struct td_part *part, const struct td_plane *plane,
                      const struct td_box *box, struct td_box *place)
{
    uint32_t layer = plane->layer - part->first_layer, face = plane->face - part->first_face;
    *place = (struct td_box){box->x - part->box.x, box->y - part->box.y, box->z - part->box.z,
                             box->width,           box->height,          box->depth};
    bool found = plane->level == part->level && layer < part->layers && face < part->faces &&
                 inside(place->x, box->width, part->box.width) &&
                 inside(place->y, box->height, part->box.height) &&
                 inside(place->z, box->depth, part->box.depth);
    place->z += (layer * part->faces + face) * part->box.depth;
    return found;
}

struct td_error *td_source_read(struct td_source *source, const struct td_plane *plane,
                                const struct td_box *box, void *buffer)
{
    return td_source_lend(source, plane, box, buffer, NULL);
}

struct td_error *td_source_lend(struct td_source *source, const struct td_plane *plane,
                                const struct td_box *box, void *buffer, struct td_memory **loan)
{
    if (loan)
        *loan = NULL;
    struct td_part whole = td_level_part(&source->layout, plane->level);
    if (plane->level >= source->layout.levels || plane->layer >= whole.layers ||
        plane->face >= whole.faces || !inside(box->x, box->width, whole.box.width) ||
        !inside(box->y, box->height, whole.box.height) ||
        !inside(box->z, box->depth, whole.box.depth))
        return td_error_create(TD_ERROR_INPUT, "the part asked for lies outside the texture");
    uint32_t block = td_type_info(source->layout.format.type)->block;
    if (!on_blocks(box->x, box->width, whole.box.width, block) ||
        !on_blocks(box->y, box->height, whole.box.height, block))
        return td_error_create(TD_ERROR_INPUT,
                               "the stored bytes of %s come in 4x4 blocks, which this part splits; "
                               "use multiples of 4, or write .npy",
                               td_format_name(source->layout.format));
    TD_TRY(td_work_check());
    struct td_box place;
    for (const struct td_kept *kept = source->kept; kept; kept = kept->next)
        if (find_kept(&kept->part, plane, box, &place))
            return kept->volume->read(kept->volume, &(struct td_plane){0}, &place, buffer);
    return loan && source->lend ? source->lend(source, plane, box, buffer, loan)
                                : source->read(source, plane, box, buffer);
}

struct td_error *td_source_read_part(struct td_source *source, const struct td_part *part,
                                     void *buffer)
{
    struct td_bands bands = td_bands_begin(source->layout.format, part, TD_BAND_BYTES);
    for (struct td_band band; td_bands_next(&bands, &band);) {
        TD_TRY(td_work_progress(band.offset, bands.total));
        TD_TRY(td_source_read(source, &band.plane, &band.box, (char *)buffer + band.offset));
    }
    return NULL;
}

struct td_error *td_source_read_holes(struct td_source *source, const struct td_part *part,
                                      uint8_t *holes)
{
    struct td_format one_byte = {TD_TYPE_UINT8, 1};
    struct td_bands bands = td_bands_begin(one_byte, part, TD_BAND_BYTES / LARGEST_TEXEL_BYTES);
    for (struct td_band band; td_bands_next(&bands, &band);) {
        TD_TRY(td_work_check());
        TD_TRY(source->read_holes(source, &band.plane, &band.box, holes + band.offset));
    }
    return NULL;
}

void td_source_destroy(struct td_source *source)
{
    if (source && source->destroy)
        source->destroy(source);
}

struct td_error *td_memory_require(const struct td_memory *memory, uint64_t end)
{
    if (end <= memory->size && end != UINT64_MAX)
        return NULL;
    return td_error_create(TD_ERROR_INPUT,
                           "the texels reach byte %" PRIu64 ", but the memory ends at %" PRIu64
                           "; --region or --size reads the part that exists",
                           end, memory->size);
}

struct td_error *td_memory_read(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                uint64_t row_bytes, uint64_t rows, void *buffer)
{
    return td_memory_lend(memory, offset, pitch, row_bytes, rows, buffer, NULL);
}

struct td_error *td_memory_lend(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                uint64_t row_bytes, uint64_t rows, void *buffer,
                                struct td_memory **loan)
{
    if (loan)
        *loan = NULL;
    uint64_t end = td_add(offset, td_span(pitch, row_bytes, rows));
    TD_TRY(td_memory_require(memory, end));
    if (!row_bytes || !rows)
        return NULL;
    if (pitch == row_bytes || rows == 1) {
        pitch = row_bytes = end - offset;
        rows = 1;
    }
    return loan && memory->lend ? memory->lend(memory, offset, pitch, row_bytes, rows, buffer, loan)
                                : memory->read(memory, offset, pitch, row_bytes, rows, buffer);
}

void td_memory_destroy(struct td_memory *memory)
{
    if (memory && memory->destroy)
        memory->destroy(memory);
}
