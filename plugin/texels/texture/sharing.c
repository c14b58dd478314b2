#include "td_sharing.h"

#include <string.h>

struct td_memory_key td_memory_key_of(const struct td_texture *texture)
{
    const struct td_description *description = &texture->description;
    bool is_array = td_is_array(description);
    uint64_t start = description->first_array ? description->first_array : description->address;
    return (struct td_memory_key){description->context, start, is_array, description->storage};
}

/*
 * The key starts from the whole description, and only fields that are known not to affect the file
 * are cleared. Any other difference therefore keeps two textures apart.
 */
void td_contents_key_of(const struct td_texture *texture, bool labelled,
                        struct td_contents_key *key)
{
    memset(key, 0, sizeof *key);
    memcpy(&key->description, &texture->description, sizeof key->description);
    key->layout = texture->layout;
    key->strides = texture->strides;
    key->video = texture->video;
    struct td_description *kept = &key->description;
    bool fetched = texture->selection.sampled || kept->storage == TD_STORAGE_SPARSE ||
                   td_is_encoded(texture->layout.format.type);
    if (fetched)
        return;
    kept->handle = kept->object = 0;
    kept->has_sampler &= labelled;
    kept->sampler = kept->has_sampler
                        ? (struct td_sampler){.normalized_read = kept->sampler.normalized_read,
                                              .srgb = kept->sampler.srgb}
                        : (struct td_sampler){0};
}
