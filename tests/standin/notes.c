/*
 * Fills in a twin's notes from what its body says, as driver/observation.h lays them out. The sites
 * come from the plugin's own rewriter, which is given the kernel's PTX once more.
 */
#include "standin.h"

#pragma GCC visibility push(default)
#include "td_twin.h"
#pragma GCC visibility pop

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>

#define ARCHITECTURE 90

/* This is the launch whose body is running. `twin` is NULL unless it is a twin's. */
static struct {
    const CUDA_KERNEL_NODE_PARAMS *kernel;
    const struct td_twin *twin;
    char *notes;
    struct td_crash_notes *crash_notes;
} running;

static void fail(const char *why)
{
    fprintf(stderr, "stand-in driver: %s\n", why);
    abort();
}

static const struct td_twin *twin_of(CUfunction original)
{
    __typeof__(td_twin_create) *create = NULL;
    void *plugin = dlopen(TEXDUMP_PLUGIN, RTLD_NOW | RTLD_LOCAL);
    void *symbol = plugin ? dlsym(plugin, "td_twin_create") : NULL;
    memcpy(&create, &symbol, sizeof symbol);
    struct td_image image = {original->module->ptx, .size = strlen(original->module->ptx)};
    struct td_twin *twin = NULL;
    if (!create || create(&image, ARCHITECTURE, original->name, 0, &twin))
        fail("the rewriter cannot be run");
    return twin;
}

static void *on_host(CUdeviceptr address, size_t bytes)
{
    const struct allocation *found = find_allocation(address);
    if (!found || bytes > found->base + found->size - address)
        fail("a twin's notes are not in device memory");
    return found->bytes + (address - found->base);
}

void begin_notes(const CUDA_KERNEL_NODE_PARAMS *kernel, CUfunction original)
{
    running.twin = NULL;
    if (original == kernel->func)
        return;
    original->twin = original->twin ? original->twin : twin_of(original);
    const struct td_twin_argument *argument = kernel->kernelParams[original->parameters];
    running.kernel = kernel;
    running.twin = original->twin;
    running.notes = on_host(argument->notes, td_notes_bytes(running.twin->layout));
    running.crash_notes = on_host(argument->crash_notes, sizeof *running.crash_notes);
}

static const struct td_site *site_numbered(unsigned site, bool has_handle)
{
    if (site >= running.twin->layout.sites ||
        td_site_has_handle(&running.twin->sites[site]) != has_handle)
        fail("a body names a site that its kernel lacks, or that is of another kind");
    return &running.twin->sites[site];
}

static uint32_t ordered(double value, bool is_float)
{
    float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    if (!is_float)
        return (uint32_t)(int32_t)value ^ TD_SIGN_BIT;
    return bits & TD_SIGN_BIT ? ~bits : bits | TD_SIGN_BIT;
}

static void raise_to(uint32_t *word, uint32_t value)
{
    *word = value > *word ? value : *word;
}

static bool is_probe(struct standin_thread thread, uint32_t anchor, uint32_t neighbour)
{
    const CUDA_KERNEL_NODE_PARAMS *kernel = running.kernel;
    const unsigned grid[] = {kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ};
    const unsigned block[] = {kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ};
    const unsigned place[] = {thread.x, thread.y, thread.z};
    for (unsigned axis = 0; axis < 3; axis++) {
        const unsigned blocks[TD_ANCHORS] = {0, grid[axis] / 2, grid[axis] - 1};
        unsigned step = (neighbour == TD_NEIGHBOUR_X + axis) +
                        (neighbour == TD_NEIGHBOUR_BLOCK_X + axis) * block[axis];
        if (place[axis] != blocks[anchor] * block[axis] + step)
            return false;
    }
    return true;
}

static void visit(unsigned site, struct standin_thread thread, struct td_raw_probe first)
{
    for (uint32_t i = 0; i < TD_ANCHORS * TD_NEIGHBOURS; i++) {
        struct td_raw_probe *probe =
            (struct td_raw_probe *)(running.notes + td_raw_probe_at(running.twin->layout, site, i));
        if (!is_probe(thread, i / TD_NEIGHBOURS, i % TD_NEIGHBOURS))
            continue;
        if (!probe->visits)
            *probe = first;
        probe->visits += probe->visits < TD_MOST_VISITS;
    }
}

static struct td_raw_site *raw_site(unsigned site)
{
    return (struct td_raw_site *)(running.notes + td_raw_site_at(site));
}

void note_address(unsigned site, struct standin_thread thread, CUdeviceptr address)
{
    if (!running.twin || !site_numbered(site, false))
        return;
    struct td_raw_site *raw = raw_site(site);
    raw->not_least = ~address > raw->not_least ? ~address : raw->not_least;
    raw->greatest = address > raw->greatest ? address : raw->greatest;
    visit(site, thread, (struct td_raw_probe){.subject = address});
}

static struct td_raw_pair *pair_for(uint64_t key)
{
    struct td_notes_layout layout = running.twin->layout;
    struct td_raw_pair *pairs = (struct td_raw_pair *)(running.notes + td_raw_pair_at(layout, 0));
    for (struct td_raw_pair *each = pairs; each < pairs + layout.pairs; each++)
        if (!each->key || each->key == key)
            return each;
    return NULL;
}

static bool has_axis(const struct td_site *site, uint32_t axis)
{
    if (axis == TD_NOTED_LAYER)
        return site->shape == TD_FETCH_1D_LAYERED || site->shape == TD_FETCH_2D_LAYERED ||
               site->shape == TD_FETCH_CUBE_LAYERED;
    return axis == TD_NOTED_LEVEL ? site->level_mode != TD_LEVEL_NONE : axis < site->axes;
}

static uint32_t fraction_of(double value)
{
    if (value == floor(value))
        return fmod(value, 2) == 0 ? TD_SEEN_EVEN : TD_SEEN_ODD;
    return 2 * value == floor(2 * value) ? TD_SEEN_HALF : TD_SEEN_OTHER;
}

static void note_axis(struct td_raw_pair *pair, uint32_t axis, double value, bool is_float)
{
    uint32_t seen = isnan(value) ? TD_SEEN_NAN : TD_SEEN_NUMBER;
    if (seen == TD_SEEN_NUMBER) {
        seen |= is_float && axis <= TD_NOTED_Z ? fraction_of((float)value) : 0;
        raise_to(&pair->not_least[axis], ~ordered(value, is_float));
        raise_to(&pair->greatest[axis], ordered(value, is_float));
    }
    pair->seen |= seen << axis * TD_SEEN_BITS;
}

void note_handle(unsigned site, struct standin_thread thread, unsigned long long handle,
                 struct standin_coordinates at)
{
    if (!running.twin)
        return;
    const struct td_site *facts = site_numbered(site, true);
    uint64_t key = (uint64_t)(site + 1) << 32 | (uint32_t)handle;
    running.crash_notes->handles[handle % TD_CRASH_HANDLES] = key;
    if (td_site_takes_surface(facts) && facts->bytes && fmod(at.x, facts->bytes) != 0) {
        running.crash_notes->misaligned_key = key;
        running.crash_notes->misaligned_x = (int32_t)at.x;
    }
    struct td_raw_pair spare = {0}, *pair = pair_for(key);
    raw_site(site)->not_least |= !pair;
    pair = pair ? pair : &spare;
    pair->key = key;
    pair->upper_half = handle >> 32;
    if (facts->level_mode == TD_LEVEL_GRADIENT) {
        at.level = fmax(hypot(at.along_x[0], at.along_x[1]), hypot(at.along_y[0], at.along_y[1]));
        for (size_t i = 0; i < 2; i++)
            raise_to(&pair->steepest[i],
                     ordered(fmax(fabs(at.along_x[i]), fabs(at.along_y[i])), true));
    }
    const double values[TD_NOTED_AXES] = {at.x, at.y, at.z, at.layer, at.level};
    struct td_raw_probe probe = {.subject = handle};
    for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++)
        if (has_axis(facts, axis)) {
            note_axis(pair, axis, values[axis], td_axis_is_float(facts, axis));
            probe.at[axis] = ordered(values[axis], td_axis_is_float(facts, axis));
        }
    visit(site, thread, probe);
}
