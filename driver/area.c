/* This file has the geometry of areas, and turns a site's coordinates into one. */
#include "area.h"

#include "arithmetic.h"
#include "journal.h"

#define LAST_LEVEL 31
/* A coordinate is a texel's centre at this distance from its corner. */
#define HALF_TEXEL 0.5
/* A filter's weights have eight bits, so a neighbour that is nearer than this has none. */
#define LEAST_WEIGHT (1.0 / 256)

uint32_t td_level_bit(uint32_t level)
{
    return 1U << td_min(level, LAST_LEVEL);
}

struct td_area td_area_of_bytes(uint64_t start, uint64_t size)
{
    return (struct td_area){{start, 0, 0}, {td_add(start, size), 1, 1}, .levels = size != 0};
}

struct td_area td_area_of_rows(uint64_t start, uint64_t row_bytes, uint64_t pitch, uint64_t rows)
{
    struct td_area area = td_area_of_bytes(start, row_bytes ? td_span(pitch, row_bytes, rows) : 0);
    if (rows > 1 && row_bytes < pitch) {
        area.pitch = pitch;
        area.row_bytes = row_bytes;
    }
    return area;
}

/* Gives the bytes of one channel, or 0 for a packed, compressed or video format. */
static uint64_t channel_bytes(CUarray_format format)
{
    if (format == CU_AD_FORMAT_UNSIGNED_INT8 || format == CU_AD_FORMAT_SIGNED_INT8 ||
        (format >= CU_AD_FORMAT_UNORM_INT8X1 && format <= CU_AD_FORMAT_UNORM_INT8X4) ||
        (format >= CU_AD_FORMAT_SNORM_INT8X1 && format <= CU_AD_FORMAT_SNORM_INT8X4))
        return sizeof(uint8_t);
    if (format == CU_AD_FORMAT_UNSIGNED_INT16 || format == CU_AD_FORMAT_SIGNED_INT16 ||
        format == CU_AD_FORMAT_HALF ||
        (format >= CU_AD_FORMAT_UNORM_INT16X1 && format <= CU_AD_FORMAT_UNORM_INT16X4) ||
        (format >= CU_AD_FORMAT_SNORM_INT16X1 && format <= CU_AD_FORMAT_SNORM_INT16X4))
        return sizeof(uint16_t);
    if (format == CU_AD_FORMAT_UNSIGNED_INT32 || format == CU_AD_FORMAT_SIGNED_INT32 ||
        format == CU_AD_FORMAT_FLOAT)
        return sizeof(uint32_t);
    return 0;
}

/* These are the texels that an entry stands for, at one level. */
struct image {
    uint64_t sides[TD_AREA_AXES];
    uint64_t texel_bytes;    /* 0 if the texels cannot be counted */
    uint64_t address, pitch; /* These are 0 for an array. */
    uint32_t levels;
};

static struct image image_in_linear_memory(const CUDA_RESOURCE_DESC *resource)
{
    uint64_t texel = channel_bytes(resource->res.linear.format) * resource->res.linear.numChannels;
    struct image image = {
        .texel_bytes = texel, .address = resource->res.linear.devPtr, .levels = 1};
    bool has_rows = resource->resType == CU_RESOURCE_TYPE_PITCH2D;
    image.sides[0] = has_rows ? resource->res.pitch2D.width
                              : resource->res.linear.sizeInBytes / td_max(texel, 1);
    image.sides[1] = has_rows ? resource->res.pitch2D.height : 1;
    image.sides[2] = 1;
    image.pitch = has_rows ? resource->res.pitch2D.pitchInBytes : 0;
    return image;
}

static struct image image_at(const struct td_entry *entry, const struct td_entry *memory,
                             uint32_t level)
{
    if (memory->object == TD_OBJECT_POINTER)
        return image_in_linear_memory(&entry->arguments.resource);
    const CUDA_ARRAY3D_DESCRIPTOR *array = &memory->arguments.array;
    uint32_t shrink = memory->object == TD_OBJECT_MIPMAPPED ? level : 0;
    bool has_layers = array->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    return (struct image){.sides = {td_level_size(array->Width, shrink),
                                    td_level_size(array->Height, shrink),
                                    td_level_size(array->Depth, has_layers ? 0 : shrink)},
                          .texel_bytes = channel_bytes(array->Format) * array->NumChannels,
                          .levels = td_level_bit(level)};
}

uint64_t td_texel_bytes(const struct td_entry *handle, const struct td_entry *memory)
{
    return image_at(handle, memory, 0).texel_bytes;
}

/* `first` and `end` count texels. */
static struct td_area area_of_texels(const struct image *image, const uint64_t first[],
                                     const uint64_t end[])
{
    uint64_t left = first[0] * image->texel_bytes, right = end[0] * image->texel_bytes;
    if (first[0] >= end[0] || first[1] >= end[1] || first[2] >= end[2])
        return (struct td_area){0};
    if (image->address)
        return td_area_of_rows(image->address + first[1] * image->pitch + left, right - left,
                               image->pitch, end[1] - first[1]);
    return (struct td_area){
        {left, first[1], first[2]}, {right, end[1], end[2]}, .levels = image->levels};
}

static bool has_every_level(const struct td_entry *entry)
{
    return entry->object == TD_OBJECT_MIPMAPPED ||
           (entry->object == TD_OBJECT_TEXTURE &&
            entry->arguments.resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY);
}

struct td_area td_area_of_entry(const struct td_entry *entry, const struct td_entry *memory)
{
    struct td_range range = td_range_of(entry);
    if (entry->object == TD_OBJECT_POINTER)
        return td_area_of_bytes(range.start, range.size);
    struct image image = image_at(entry, memory, entry->level);
    if (!image.texel_bytes && image.address)
        return td_area_of_bytes(range.start, range.size);
    if (!image.texel_bytes)
        return (struct td_area){.end = {UINT64_MAX, UINT64_MAX, UINT64_MAX},
                                .levels = has_every_level(entry) ? TD_ALL_LEVELS : image.levels};
    if (has_every_level(entry) && memory->arguments.levels > 1)
        image.levels = TD_ALL_LEVELS;
    return area_of_texels(&image, (const uint64_t[TD_AREA_AXES]){0}, image.sides);
}

/* Gives the texel that a place lies in, from -1 for any before the first up to `side`. */
static int64_t texel_at(double place, uint64_t side)
{
    return place < 0 ? -1 : place >= (double)side ? (int64_t)side : (int64_t)place;
}

/* This is how a site's coordinates on one axis become texels. */
struct axis_rule {
    double scale;
    double reach;  /* how far a filter looks to either side */
    bool clamps;   /* A coordinate outside reaches the nearest edge. */
    uint64_t side; /* in texels */
};

static void cover_axis(struct axis_rule rule, double least, double greatest, uint64_t *first,
                       uint64_t *end)
{
    int64_t low = texel_at(least * rule.scale - rule.reach, rule.side);
    int64_t high = texel_at(greatest * rule.scale + rule.reach, rule.side);
    int64_t last = (int64_t)rule.side - 1;
    if (rule.clamps) {
        low = low > last ? last : low;
        high = high < 0 ? 0 : high;
    }
    *first = low < 0 ? 0 : low;
    *end = (high > last ? last : high) + 1;
}

static struct axis_rule rule_of(const struct td_entry *handle, const struct td_site *site,
                                const struct image *image, uint32_t axis)
{
    const CUDA_TEXTURE_DESC *sampler = &handle->arguments.sampler;
    struct axis_rule rule = {.scale = 1, .side = image->sides[axis]};
    if (td_site_takes_surface(site)) {
        rule.clamps = site->boundary == TD_BOUNDARY_CLAMP;
        if (!axis && !(site->flags & TD_SITE_FORMATTED))
            rule.scale /= (double)image->texel_bytes;
    } else if (site->coordinate_type == TD_TYPE_FLOAT32) {
        bool is_normalised = sampler->flags & CU_TRSF_NORMALIZED_COORDINATES;
        CUaddress_mode mode = sampler->addressMode[axis];
        rule.scale = is_normalised ? (double)rule.side : 1;
        rule.clamps = mode == CU_TR_ADDRESS_MODE_CLAMP ||
                      (!is_normalised && mode != CU_TR_ADDRESS_MODE_BORDER);
        if (sampler->filterMode == CU_TR_FILTER_MODE_LINEAR || site->kind == TD_SITE_GATHER)
            rule.reach = HALF_TEXEL - LEAST_WEIGHT;
    }
    return rule;
}

/* Gives the one level that a site reached, and false if it may have reached several. */
static bool find_level(const struct td_entry *handle, const struct td_entry *memory,
                       const struct td_site *site, const struct td_handle_use *use, uint32_t *level)
{
    const CUDA_TEXTURE_DESC *sampler = &handle->arguments.sampler;
    *level = handle->level;
    if (!has_every_level(handle) || memory->arguments.levels <= 1)
        return true;
    double asked = use->least[TD_NOTED_LEVEL];
    if (site->level_mode == TD_LEVEL_GRADIENT || asked != use->greatest[TD_NOTED_LEVEL] ||
        sampler->mipmapLevelBias != 0)
        return false;
    asked = asked > sampler->maxMipmapLevelClamp ? sampler->maxMipmapLevelClamp : asked;
    asked = asked < sampler->minMipmapLevelClamp ? sampler->minMipmapLevelClamp : asked;
    int64_t whole = texel_at(asked, memory->arguments.levels - 1);
    *level = whole < 0 ? 0 : whole;
    return asked <= *level || *level == memory->arguments.levels - 1;
}

/* A cubemap's coordinates are a direction, and a view may count other texels than are stored. */
static bool has_plain_coordinates(const struct td_entry *handle, const struct td_entry *memory,
                                  const struct td_site *site)
{
    bool is_cube =
        memory->object != TD_OBJECT_POINTER && memory->arguments.array.Flags & CUDA_ARRAY3D_CUBEMAP;
    return td_site_takes_surface(site) ||
           !(is_cube || handle->arguments.has_view || site->flags & TD_SITE_HAS_OFFSET);
}

/* Whether coordinates outside the texture come round to its other side. */
static bool repeats(const struct td_entry *handle, struct axis_rule rule, uint32_t axis)
{
    return handle->object == TD_OBJECT_TEXTURE && !rule.clamps &&
           handle->arguments.sampler.flags & CU_TRSF_NORMALIZED_COORDINATES &&
           handle->arguments.sampler.addressMode[axis] != CU_TR_ADDRESS_MODE_BORDER;
}

struct td_area td_area_of_use(const struct td_entry *handle, const struct td_entry *memory,
                              const struct td_site *site, const struct td_handle_use *use)
{
    struct td_area anywhere = td_area_of_entry(handle, memory);
    anywhere.fit = TD_FIT_AT_MOST;
    uint32_t level;
    if (!has_plain_coordinates(handle, memory, site) ||
        !find_level(handle, memory, site, use, &level))
        return anywhere;
    struct image image = image_at(handle, memory, level);
    if (!image.texel_bytes)
        return anywhere;

    uint64_t first[TD_AREA_AXES] = {0}, end[TD_AREA_AXES] = {1, 1, 1};
    for (uint32_t axis = 0; axis < td_min(site->axes, TD_AREA_AXES); axis++) {
        struct axis_rule rule = rule_of(handle, site, &image, axis);
        /* A surface access may move several texels at once. */
        bool counts_bytes = !axis && td_site_takes_surface(site) && site->bytes &&
                            !(site->flags & TD_SITE_FORMATTED);
        cover_axis(rule, use->least[axis],
                   use->greatest[axis] + (counts_bytes ? site->bytes - 1 : 0), &first[axis],
                   &end[axis]);
        if (first[axis] >= end[axis] && repeats(handle, rule, axis))
            return anywhere;
    }
    if (use->seen[TD_NOTED_LAYER]) {
        struct axis_rule layers = {.scale = 1, .side = image.sides[2]};
        layers.clamps = !td_site_takes_surface(site) || site->boundary == TD_BOUNDARY_CLAMP;
        cover_axis(layers, use->least[TD_NOTED_LAYER], use->greatest[TD_NOTED_LAYER], &first[2],
                   &end[2]);
    }
    return area_of_texels(&image, first, end);
}

/*
 * Gives the bytes that an area takes of each row, if it is laid out at this pitch. They start at
 * its first byte, and may run on into the next row.
 */
static uint64_t width_at(const struct td_area *area, uint64_t pitch)
{
    uint64_t length = area->end[0] - area->start[0];
    if (area->pitch)
        return area->pitch == pitch ? area->row_bytes : pitch;
    return area->fit == TD_FIT_ENDS ? (length - 1) % pitch + 1 : td_min(length, pitch);
}

/* Gives how far along one of the rows of `rows` the other area starts. */
static uint64_t column_in(const struct td_area *rows, const struct td_area *other)
{
    return (other->start[0] % rows->pitch + rows->pitch - rows->start[0] % rows->pitch) %
           rows->pitch;
}

bool td_areas_meet(const struct td_area *a, const struct td_area *b)
{
    if (!(a->levels & b->levels))
        return false;
    for (uint32_t axis = 0; axis < TD_AREA_AXES; axis++)
        if (a->start[axis] >= b->end[axis] || b->start[axis] >= a->end[axis])
            return false;
    const struct td_area *rows = a->pitch ? a : b, *other = a->pitch ? b : a;
    if (!rows->pitch)
        return true;
    uint64_t column = column_in(rows, other);
    return column < rows->row_bytes || column + width_at(other, rows->pitch) > rows->pitch;
}

bool td_area_holds(const struct td_area *outer, const struct td_area *inner)
{
    if (!inner->levels)
        return true;
    if (inner->levels & ~outer->levels)
        return false;
    for (uint32_t axis = 0; axis < TD_AREA_AXES; axis++)
        if (inner->start[axis] < outer->start[axis] || inner->end[axis] > outer->end[axis])
            return false;
    uint64_t width = inner->pitch == outer->pitch && inner->pitch ? inner->row_bytes
                                                                  : inner->end[0] - inner->start[0];
    return !outer->pitch || column_in(outer, inner) + width <= outer->row_bytes;
}

uint64_t td_area_bytes(const struct td_area *area)
{
    uint64_t bytes = area->end[0] - area->start[0];
    if (area->pitch)
        return td_divide_up(bytes, area->pitch) * area->row_bytes;
    for (uint32_t axis = 1; axis < TD_AREA_AXES; axis++)
        bytes = td_multiply(bytes, area->end[axis] - area->start[axis]);
    return bytes;
}

/* Gives `both` the fewest columns that hold those of two areas, of which `first` starts first. */
static void join_columns(struct td_area *both, const struct td_area *first,
                         const struct td_area *second)
{
    struct td_area rows = {.start = {first->start[0]},
                           .pitch = td_max(first->pitch, second->pitch)};
    uint64_t right = column_in(&rows, second), left = rows.pitch - right;
    uint64_t widths[] = {first->pitch ? width_at(first, rows.pitch) : td_area_bytes(first),
                         second->pitch ? width_at(second, rows.pitch) : td_area_bytes(second)};
    uint64_t rightwards = td_max(widths[0], right + widths[1]);
    uint64_t leftwards = left <= first->start[0] ? td_max(widths[1], left + widths[0]) : rows.pitch;
    if (td_min(rightwards, leftwards) >= rows.pitch)
        return;
    both->pitch = rows.pitch;
    both->row_bytes = td_min(rightwards, leftwards);
    both->start[0] -= leftwards < rightwards ? left : 0;
}

struct td_area td_area_around(const struct td_area *a, const struct td_area *b)
{
    if (td_area_holds(a, b) || td_area_holds(b, a))
        return td_area_holds(a, b) ? *a : *b;
    struct td_area both = {.levels = a->levels | b->levels, .fit = TD_FIT_AT_MOST};
    for (uint32_t axis = 0; axis < TD_AREA_AXES; axis++) {
        both.start[axis] = td_min(a->start[axis], b->start[axis]);
        both.end[axis] = td_max(a->end[axis], b->end[axis]);
    }
    if (a->pitch || b->pitch)
        join_columns(&both, a->start[0] <= b->start[0] ? a : b, a->start[0] <= b->start[0] ? b : a);
    return both;
}
