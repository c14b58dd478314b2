/*
 * Tells whether an observation holds anything that the debugger has not judged yet, since a stop
 * there costs as much as a thousand launches.
 *
 * Each use of a site is reduced to a hash of what a verdict can depend on: the place of the launch,
 * how the texture or the memory was made, and roughly where it was accessed. Handles and addresses
 * are left out, since many programs make new ones for each frame.
 */
#include "observer.h"

#include <string.h>

#define KNOWN_USES 0x10000
/* A coordinate counts by its sign, its exponent and the two bits after that. */
#define IGNORED_FLOAT_BITS 21
/* Nearer to 0 than this, only its sign counts. */
#define NEGLIGIBLE 0.015625

static uint64_t known[KNOWN_USES];

static uint64_t mix_words(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size / sizeof(uint32_t); i++)
        hash = td_mix(hash, ((const uint32_t *)bytes)[i]);
    return hash;
}

static uint32_t roughly(double value)
{
    if (value > -NEGLIGIBLE && value < NEGLIGIBLE)
        return 1 + (value > 0) - (value < 0);
    float single = (float)value;
    uint32_t bits;
    __builtin_memcpy(&bits, &single, sizeof bits);
    return bits >> IGNORED_FLOAT_BITS;
}

static uint64_t mix_memory(uint64_t hash, const struct td_entry *memory)
{
    if (!memory)
        return hash;
    hash = td_mix(hash, memory->created.stack);
    if (memory->object == TD_OBJECT_POINTER)
        return td_mix(td_mix(hash, memory->size), memory->pitch);
    const CUDA_ARRAY3D_DESCRIPTOR *array = &memory->arguments.array;
    const uint64_t facts[] = {array->Width,  array->Height,      array->Depth,
                              array->Format, array->NumChannels, memory->arguments.levels};
    for (size_t i = 0; i < TD_COUNT(facts); i++)
        hash = td_mix(hash, facts[i]);
    return hash;
}

static uint64_t mix_handle(uint64_t hash, struct td_entry *texture)
{
    if (!texture)
        return hash;
    const struct td_call_arguments *made = &texture->arguments;
    hash = td_mix(td_mix(hash, texture->created.stack), made->resource.resType);
    hash = mix_words(hash, &made->sampler, offsetof(CUDA_TEXTURE_DESC, reserved));
    hash = mix_words(hash, &made->view, offsetof(CUDA_RESOURCE_VIEW_DESC, reserved));
    /* The address is followed by the format and the size. */
    size_t address_bytes = sizeof made->resource.res.linear.devPtr;
    size_t bytes = made->resource.resType == CU_RESOURCE_TYPE_PITCH2D
                       ? sizeof made->resource.res.pitch2D
                       : sizeof made->resource.res.linear;
    if (made->resource.resType >= CU_RESOURCE_TYPE_LINEAR)
        hash = mix_words(hash, (const char *)&made->resource.res + address_bytes,
                         bytes - address_bytes);
    return mix_memory(hash, td_memory_of(texture));
}

static uint64_t mix_coordinates(uint64_t hash, const struct td_handle_use *use)
{
    for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++)
        hash = td_mix(td_mix(td_mix(hash, use->seen[axis]), roughly(use->least[axis])),
                      roughly(use->greatest[axis]));
    return hash;
}

/* This is how far apart the rows of two neighbouring threads lie. */
static uint64_t mix_strides(uint64_t hash, const struct td_observation *observation, uint32_t site)
{
    for (uint32_t anchor = 0; anchor < TD_ANCHORS; anchor++) {
        struct td_probe self, below;
        if (td_noted_probe(observation->notes, observation->layout, observation->sites, site,
                           anchor, TD_NEIGHBOUR_SELF, &self) &&
            td_noted_probe(observation->notes, observation->layout, observation->sites, site,
                           anchor, TD_NEIGHBOUR_Y, &below))
            hash = td_mix(hash, below.subject - self.subject);
    }
    return hash;
}

/* This is one pass over an observation's uses. */
struct news_search {
    bool remembers;
    enum td_news news;
};

/* Notes how new a use is: by what it has reached, or else by where. */
static void meet(struct news_search *search, uint64_t what, uint64_t where)
{
    const uint64_t hashes[] = {[TD_NEWS_OF_PLACE] = where, [TD_NEWS_OF_SUBJECT] = what};
    for (enum td_news news = TD_NEWS_OF_PLACE; news <= TD_NEWS_OF_SUBJECT; news++) {
        uint64_t *place = &known[td_hash(hashes[news], KNOWN_USES)];
        if (*place != hashes[news] && news > search->news)
            search->news = news;
        if (search->remembers)
            *place = hashes[news];
    }
}

static struct td_entry *memory_under(const struct td_observation *observation, uint64_t handle)
{
    struct td_entry *texture = td_entry_find(TD_OBJECT_TEXTURE, handle, observation->context);
    return texture ? td_memory_of(texture) : NULL;
}

/* Tells whether the launch has fetched from this memory, which matters if it also writes that. */
static bool is_fetched(const struct td_observation *observation, const struct td_entry *memory)
{
    struct td_handle_use use;
    for (uint32_t i = 0; memory && memory->has_texture && i < observation->layout.pairs; i++)
        if (td_noted_handle(observation->notes, observation->layout, observation->sites, i, &use) &&
            !td_site_takes_surface(&observation->sites[use.site]) &&
            memory_under(observation, use.handle) == memory)
            return true;
    return false;
}

static enum td_news news_in(const struct td_observation *observation, bool remembers)
{
    struct news_search search = {.remembers = remembers};
    uint64_t launch = td_mix(td_mix(1, observation->launch.stack), observation->launch.kernel);
    launch = mix_words(launch, observation->grid, sizeof observation->grid);
    launch = mix_words(launch, observation->block, sizeof observation->block);
    for (uint32_t i = 0; i < observation->layout.pairs; i++) {
        struct td_handle_use use;
        if (!td_noted_handle(observation->notes, observation->layout, observation->sites, i, &use))
            continue;
        struct td_entry *texture =
            td_entry_find(TD_OBJECT_TEXTURE, use.handle, observation->context);
        bool is_in_place = td_site_writes(&observation->sites[use.site]) &&
                           is_fetched(observation, memory_under(observation, use.handle));
        uint64_t what = mix_handle(td_mix(td_mix(launch, use.site), is_in_place), texture);
        meet(&search, what, mix_coordinates(what, &use));
    }
    for (uint32_t site = 0; site < observation->layout.sites; site++) {
        struct td_address_use use;
        if (!td_noted_addresses(observation->notes, observation->sites, site, &use))
            continue;
        const struct td_entry *memory = td_entry_find(TD_OBJECT_POINTER, use.first, 0);
        bool is_in_place =
            td_site_writes(&observation->sites[site]) && is_fetched(observation, memory);
        uint64_t what = mix_memory(td_mix(td_mix(launch, site), is_in_place), memory);
        meet(&search, what, mix_strides(what, observation, site));
    }
    return search.news;
}

bool td_is_worth_a_stop(const struct td_observation *observation, struct td_launch_place *place)
{
    /* A launch that has crashed may be the last that the debugger hears of. */
    if (observation->is_cut_short)
        return true;
    enum td_news news = news_in(observation, false);
    if (!news || !td_may_stop_for(place, news))
        return false;
    news_in(observation, true);
    return true;
}
