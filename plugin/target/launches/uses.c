/*
 * This file turns a launch's arguments into the list of its uses, by asking the driver about each
 * word that may be one.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "td_uses.h"

uint32_t td_basis_of_handle(uint32_t type)
{
    const uint64_t any_handle = 1;
    return td_use_of_word(type, any_handle).basis;
}

static void shape_as_one_row(struct td_found_use *found, struct td_format element)
{
    if (!element.channels || td_format_bytes(element) > found->size)
        element = (struct td_format){TD_TYPE_UINT8, 1};
    uint64_t step = td_format_bytes(element);
    found->shape = (struct td_typed){.format = element,
                                     .rank = 1,
                                     .extents = {td_min(found->size / step, UINT32_MAX)},
                                     .strides = {step}};
}

/*
 * Looks up the last of `count` uses. A table often holds one value many times, and asking is slow,
 * so an earlier answer for the same value is used again.
 */
static struct td_error *look_up(struct td_target *target, struct td_found_use *asked,
                                uint32_t count)
{
    struct td_found_use *last = &asked[count - 1];
    for (const struct td_found_use *earlier = asked; earlier < last; earlier++)
        if (earlier->use.value == last->use.value) {
            last->is_missing = earlier->is_missing;
            last->size = earlier->size;
            return NULL;
        }
    struct td_reference reference = {.object = last->use.object,
                                     .either_handle = true,
                                     .value = last->use.value,
                                     .name = "",
                                     .needs_cuda_memory = true};
    struct td_description description = {0};
    struct td_error *error = td_target_find(target, &reference, &description);
    if (error && error->code != TD_ERROR_NOT_FOUND)
        return error;
    last->is_missing = !td_succeeded(error);
    last->size = description.capacity;
    return NULL;
}

static uint32_t most_uses(const struct td_argument *argument)
{
    return argument->words ? argument->word_count : argument->size / TD_WORD_BYTES;
}

struct td_error *td_uses_of(struct td_target *target, const struct td_argument arguments[],
                            uint32_t argument_count, struct td_found_use uses[], uint32_t *count)
{
    size_t room = 1;
    for (uint32_t i = 0; i < argument_count; i++)
        room += most_uses(&arguments[i]);
    TD_AUTO_FREE struct td_use *candidates = calloc(room, sizeof *candidates);
    TD_AUTO_FREE struct td_found_use *asked = calloc(room, sizeof *asked);
    if (!candidates || !asked)
        return td_error_no_memory();
    uint32_t candidate_count = 0, asked_count = 0;
    for (uint32_t i = 0; i < argument_count; i++)
        candidate_count += td_find_uses(&arguments[i], i, candidates + candidate_count);

    *count = 0;
    for (const struct td_use *use = candidates; use < candidates + candidate_count; use++) {
        const struct td_word *words = arguments[use->argument].words;
        struct td_word word = words ? words[use->word] : (struct td_word){0};
        struct td_found_use found = {.use = *use};
        if (word.type == TD_WORD_HANDLE) { /* If it is not live, reading it will say why. */
            found.is_missing = !use->value;
        } else if (word.type != TD_WORD_IMAGE) {
            asked[asked_count++] = found;
            TD_TRY(look_up(target, asked, asked_count));
            found = asked[asked_count - 1];
            if (use->object == TD_OBJECT_POINTER)
                shape_as_one_row(&found, word.element);
        }
        if (!found.is_missing || use->basis == TD_BASIS_TYPED)
            uses[(*count)++] = found;
    }
    return NULL;
}
