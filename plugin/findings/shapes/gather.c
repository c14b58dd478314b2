/* Finds out from the program what td_shapes_windows and td_shapes_decide work from. */
#include "shapes.h"

#include "td_texture.h"

/* A failure only leaves a fact unknown. Whoever reads the reference later is told the reason. */
static struct td_error *unless_interrupted(struct td_error *error)
{
    if (error && error->code == TD_ERROR_INTERRUPTED)
        return error;
    td_error_destroy(error);
    return NULL;
}

/* A bare pointer comes as one row up to its allocation's end. Any other has its type's own shape.
 */
static bool is_bare(const struct td_reference *reference)
{
    return reference->needs_cuda_memory && !reference->typed.size_axes &&
           reference->typed.rank <= 1;
}

static struct td_error *measure_typed(struct td_target *target,
                                      const struct td_reference *reference, uint64_t *bytes)
{
    struct td_texture texture;
    TD_TRY(td_texture_find(target, reference, &texture));
    struct td_error *error = td_texture_select(&texture, &(struct td_selection){0});
    *bytes = error ? 0 : td_texture_reach(&texture);
    td_texture_release(&texture);
    return error;
}

static struct td_error *add_texture(struct td_target *target, const struct td_reference *reference,
                                    struct td_launch_facts *launch, struct td_buffer_facts *buffers,
                                    uint32_t count)
{
    struct td_description texture;
    TD_TRY(td_target_find(target, reference, &texture));
    const struct td_layout *layout = &texture.layout;
    launch->textures[launch->texture_count++] = *layout;
    for (uint32_t i = 0; i < count && texture.resource == TD_RESOURCE_PITCH2D; i++)
        if (buffers[i].address == texture.address)
            buffers[i].recorded.texture =
                (struct td_known_rows){.row_bytes = td_row_bytes(layout->format, layout->width),
                                       .pitch = texture.pitch,
                                       .rows = layout->height,
                                       .slices = 1,
                                       .format = layout->format};
    return NULL;
}

struct td_error *td_shapes_gather(struct td_target *target, const struct td_reference references[],
                                  uint32_t count, struct td_launch_facts *launch,
                                  struct td_buffer_facts buffers[])
{
    const struct td_reference *end = references + count;
    uint32_t found = 0, asked = 0;
    bool has_bare = false;
    for (const struct td_reference *each = references; each < end; each++) {
        if (each->object != TD_OBJECT_POINTER)
            continue;
        struct td_buffer_facts *facts = &buffers[found++];
        *facts = (struct td_buffer_facts){.address = each->value};
        if (!is_bare(each)) {
            TD_TRY(unless_interrupted(measure_typed(target, each, &facts->typed_bytes)));
            continue;
        }
        has_bare = true;
        facts->room = each->size;
        facts->element = each->typed.format;
        facts->recorded = td_recorded_memory_at(target, each->value);
    }
    launch->texture_count = 0;
    for (const struct td_reference *each = references; has_bare && each < end; each++)
        if (each->object != TD_OBJECT_POINTER && asked++ < TD_MOST_LAUNCH_TEXTURES)
            TD_TRY(unless_interrupted(add_texture(target, each, launch, buffers, found)));
    return NULL;
}

struct td_error *td_shapes_peek(struct td_target *target, uint64_t address, void *bytes,
                                uint64_t length, struct td_description *description)
{
    struct td_reference reference = {.object = TD_OBJECT_POINTER,
                                     .value = address,
                                     .name = "a buffer",
                                     .needs_cuda_memory = true};
    struct td_memory *memory;
    TD_TRY(td_target_find(target, &reference, description));
    TD_TRY(td_target_await_work(target, description));
    TD_TRY(td_open_memory(target, description, &memory));
    length = td_min(length, description->capacity);
    struct td_error *error = td_memory_read(memory, 0, length, length, 1, bytes);
    td_memory_destroy(memory);
    return error;
}
