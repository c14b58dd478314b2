/* Works out which texels a fetch blends, and by what weights, as the texture unit does. */
#include "arithmetic.h"
#include "fetch.h"

#include <math.h>
#include <string.h>

/* A position is clamped to this, which is beyond any texture but still fits an int64_t. */
#define FARTHEST_POSITION 0x1p40

enum {
    /*
     * The hardware keeps this many fractional bits of a normalised coordinate. It keeps one more if
     * a side exceeds LONG_SIDE or the depth LONG_DEPTH, and another past VERY_LONG_SIDE. These were
     * measured on Hopper.
     */
    COORDINATE_BITS = 21,
    LONG_SIDE = 8192,
    LONG_DEPTH = 2300,
    VERY_LONG_SIDE = 65536,
    LAYER_MASK = 0xFFFF, /* the bits of a layer's index that count */
};

static int64_t modulo(int64_t index, int64_t size)
{
    return (index % size + size) % size;
}

/* Applies an address mode to a texel's index. Returns -1 for the border. */
static int64_t apply_address_mode(int64_t index, int64_t size, uint32_t mode)
{
    if (index >= 0 && index < size)
        return index;
    if (mode == TD_ADDRESS_WRAP)
        return modulo(index, size);
    if (mode == TD_ADDRESS_MIRROR)
        return td_min(modulo(index, 2 * size), modulo(-index - 1, 2 * size));
    if (mode == TD_ADDRESS_BORDER)
        return -1;
    return index < 0 ? 0 : size - 1;
}

double td_filter_start(double position)
{
    return floor((position - 0.5) * TD_WEIGHT_STEPS + 0.5) / TD_WEIGHT_STEPS;
}

static struct td_landing land(uint32_t size, double position, uint32_t mode, bool linear)
{
    position = isnan(position) ? 0 : fmin(fmax(position, -FARTHEST_POSITION), FARTHEST_POSITION);
    double start = linear ? td_filter_start(position) : floor(position);
    double share = start - floor(start);
    struct td_landing landing = {.size = size,
                                 .position = position,
                                 .filter_start = td_filter_start(position),
                                 .mode = mode,
                                 .taps = share > 0 ? 2 : 1,
                                 .weight = {1 - share, share}};
    for (uint32_t i = 0; i < landing.taps; i++) {
        int64_t index = (int64_t)floor(start) + i;
        landing.outside |= index < 0 || index >= size;
        landing.texel[i] = apply_address_mode(index, size, mode);
    }
    /* The hardware clamps the coordinate itself, so one texel gets all the weight. */
    if (mode == TD_ADDRESS_CLAMP && landing.outside) {
        landing.weight[0] = 1;
        landing.weight[1] = 0;
    }
    return landing;
}

static int coordinate_bits(const struct td_layout *layout)
{
    uint32_t longest = td_max(layout->width, layout->height);
    return COORDINATE_BITS + (longest > LONG_SIDE || layout->depth > LONG_DEPTH) +
           (longest > VERY_LONG_SIDE);
}

static struct td_landing land_on_axis(const struct td_description *texture, uint32_t level,
                                      uint32_t axis, double at)
{
    const struct td_sampler *sampler = &texture->sampler;
    struct td_box box = td_level_part(&texture->layout, level).box;
    uint32_t size = *td_box_side(&box, axis).length, mode = sampler->address[axis];
    bool normalized = td_is_normalized(texture);
    if (texture->resource == TD_RESOURCE_LINEAR)
        return land(size, at, TD_ADDRESS_BORDER, false);
    if ((!normalized && mode != TD_ADDRESS_BORDER) ||
        (texture->layout.shape == TD_SHAPE_CUBE && sampler->seamless_cubemap))
        mode = TD_ADDRESS_CLAMP;
    bool linear = sampler->filter == TD_FILTER_LINEAR;
    struct td_landing exact = land(size, normalized ? at * size : at, mode, linear);
    if (!normalized)
        return exact;
    int bits = coordinate_bits(&texture->layout);
    struct td_landing cut = land(size, ldexp(floor(ldexp(at, bits)), -bits) * size, mode, linear);
    if (cut.texel[0] != exact.texel[0] || cut.weight[0] != exact.weight[0])
        cut.cut_to_bits = bits;
    cut.position = exact.position;
    return cut;
}

/*
 * Turns a direction into a place from 0 to 1 on the face that it points at, and returns that face.
 */
static uint32_t project(double at[3])
{
    double x = at[0], y = at[1], z = at[2];
    uint32_t axis = fabs(z) >= fabs(x) && fabs(z) >= fabs(y) ? 2 : fabs(y) >= fabs(x);
    uint32_t face = 2 * axis + !(at[axis] >= 0);
    const double places[TD_CUBE_FACES][2] = {{-z, -y}, {z, -y}, {x, z}, {x, -z}, {x, -y}, {-x, -y}};
    double major = fabs(at[axis]);
    for (int i = 0; i < 2; i++)
        at[i] = major != 0 ? (places[face][i] / major + 1) / 2 : 0.5;
    return face;
}

/* Taps of the same texel are merged into one, and so are all taps of the border. */
static void add_tap(struct td_footprint *footprint, struct td_tap tap)
{
    if (tap.border)
        memset(tap.texel, 0, sizeof tap.texel);
    for (struct td_tap *each = footprint->tap; each < footprint->tap + footprint->taps; each++)
        if (each->level == tap.level && each->border == tap.border &&
            !memcmp(each->texel, tap.texel, sizeof tap.texel)) {
            each->weight += tap.weight;
            return;
        }
    footprint->tap[footprint->taps++] = tap;
}

/*
 * The hardware does not multiply the axes' weights. It splits 256 steps along z, each part along x,
 * and each of those along y, and rounds at every split. `upper` tells the corner on each axis.
 */
static double corner_weight(const struct td_landing *landings, uint32_t axes, const bool upper[3])
{
    static const uint32_t order[] = {2, 0, 1};
    double steps = TD_WEIGHT_STEPS;
    for (size_t i = 0; i < TD_COUNT(order); i++) {
        uint32_t axis = order[i];
        double share = axis < axes ? steps * landings[axis].weight[1] : 0;
        share = axis == 1 && !upper[0] ? ceil(share - 0.5) : floor(share + 0.5);
        steps = upper[axis] ? share : steps - share;
    }
    return steps / TD_WEIGHT_STEPS;
}

static void add_level(struct td_footprint *footprint, const struct td_landing *landings,
                      uint32_t level, double weight)
{
    uint32_t axes = footprint->axes;
    for (uint32_t corner = 0; corner < 1U << axes; corner++) {
        struct td_tap tap = {.level = level};
        bool upper[3] = {false};
        for (uint32_t axis = 0; axis < axes && axis < TD_COUNT(upper); axis++) {
            upper[axis] = corner >> (axes - 1 - axis) & 1;
            tap.border |= landings[axis].texel[upper[axis]] < 0;
            tap.texel[axis] = landings[axis].texel[upper[axis]];
        }
        tap.weight = weight * corner_weight(landings, axes, upper);
        if (tap.weight > 0)
            add_tap(footprint, tap);
    }
}

/* Adds the four texels that a linear filter would blend, anticlockwise from the lower left. */
static void add_gathered(struct td_footprint *footprint)
{
    for (uint32_t corner = 0; corner < 4; corner++) {
        struct td_tap tap = {.level = (uint32_t)footprint->level, .weight = 1};
        const uint32_t steps[] = {corner == 1 || corner == 2, corner < 2};
        for (uint32_t axis = 0; axis < 2; axis++) {
            const struct td_landing *at = &footprint->landing[axis];
            double first = floor(at->filter_start);
            int64_t texel = apply_address_mode((int64_t)first + steps[axis], at->size, at->mode);
            tap.border |= texel < 0;
            tap.texel[axis] = texel;
        }
        footprint->tap[footprint->taps++] = tap;
    }
}

double td_asked_level(const struct td_description *texture, const struct td_query *query)
{
    const struct td_layout *layout = &texture->layout;
    double size[] = {layout->width, layout->height, layout->depth}, x = 0, y = 0;
    if (!query->has_gradient)
        return query->has_lod ? query->lod : -TD_BELOW_ALL_LEVELS;
    for (uint32_t axis = 0; axis < TD_COUNT(size) && axis < query->axes; axis++) {
        double major = fmax(fmax(fabs(query->at[0]), fabs(query->at[1])), fabs(query->at[2]));
        double scale = layout->shape == TD_SHAPE_CUBE ? size[0] / 2 / major : size[axis];
        x = hypot(x, query->dx[axis] * scale);
        y = hypot(y, query->dy[axis] * scale);
    }
    return fmax(log2(fmax(x, y)), -TD_BELOW_ALL_LEVELS);
}

void td_footprint_locate(const struct td_description *texture, const struct td_query *query,
                         struct td_footprint *footprint)
{
    bool cube = texture->layout.shape == TD_SHAPE_CUBE;
    double at[] = {query->at[0], query->at[1], query->at[2]};
    double lod = td_asked_level(texture, query);
    /* The layer is unsigned in the hardware, so a negative one clamps to the last. */
    *footprint = (struct td_footprint){
        .lod = lod,
        .level = td_reached_level(texture, lod),
        .layer = td_min(query->layer & LAYER_MASK, td_max(texture->layout.layers, 1) - 1),
        .face = cube ? project(at) : 0,
        .axes = cube ? 2 : td_min(query->axes, 3)};
    uint32_t finest = (uint32_t)footprint->level;
    double share = footprint->level - finest;
    struct td_landing coarser[3] = {0};
    for (uint32_t axis = 0; axis < TD_COUNT(at) && axis < footprint->axes; axis++) {
        footprint->landing[axis] = land_on_axis(texture, finest, axis, at[axis]);
        coarser[axis] = land_on_axis(texture, finest + 1, axis, at[axis]);
    }
    if (query->call.shape == TD_FETCH_GATHER) {
        add_gathered(footprint);
    } else if (!query->has_gradient ||
               (texture->layout.levels == 1 && texture->sampler.max_anisotropy <= 1)) {
        add_level(footprint, footprint->landing, finest, 1 - share);
        add_level(footprint, coarser, finest + 1, share);
    }
}
