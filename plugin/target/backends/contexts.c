/* This file finds which CUDA contexts the program has, and which of them a command means. */
#include "arithmetic.h"
#include "internal.h"

#include <inttypes.h>
#include <stdio.h>

/* The driver reads at least this many bytes of whatever it is given for a context. */
#define SMALLEST_CONTEXT 32

void td_contexts_text(const struct td_contexts *contexts, char *text, size_t size)
{
    size_t used = snprintf(text, size, "%s", contexts->count ? "" : "none");
    for (uint32_t i = 0; i < contexts->count && used < size; i++)
        used +=
            snprintf(text + used, size - used, "%s%#" PRIx64, i ? ", " : "", contexts->items[i]);
}

struct td_error *td_device_of(struct td_target *target, uint64_t context, int32_t *device)
{
    struct td_gpu gpu = {.ordinal = -1};
    /* A context is a pointer into the driver's heap, which it follows unchecked. */
    bool readable = td_host_bytes_from(&target->program, context) >= SMALLEST_CONTEXT;
    struct td_error *error = readable ? td_target_gpu(target, context, &gpu) : NULL;
    *device = error ? -1 : gpu.ordinal;
    if (error && error->code != TD_ERROR_CONTEXT)
        return error;
    td_error_destroy(error);
    return NULL;
}

struct td_error *td_contexts_add_if_live(struct td_target *target, uint64_t context)
{
    struct td_contexts *known = &target->known;
    int32_t device = -1;
    if (!td_has_context(known, context) && known->count < TD_COUNT(known->items))
        TD_TRY(td_device_of(target, context, &device));
    if (device >= 0)
        known->items[known->count++] = context;
    return NULL;
}

bool td_target_may_be_context(const struct td_target *target, uint64_t context)
{
    return td_target_is_host(target, context) &&
           td_lookup_backend(target)->context_at(target, context) == context;
}

struct td_error *td_contexts_current(struct td_target *target, uint64_t *context)
{
    if (!target->has_current)
        TD_TRY(td_lookup_backend(target)->find_current(target, &target->current));
    target->has_current = true;
    *context = target->current;
    return NULL;
}

/* Checks the context that the user has given with --context. */
static struct td_error *find_given(struct td_target *target, struct td_contexts *contexts)
{
    const struct td_options *options = &target->options;
    uint64_t context = td_lookup_backend(target)->context_at(target, options->context);
    int32_t device = -1;
    struct td_error *error = td_device_of(target, context, &device);
    /* The driver may also crash on an address that is no context. */
    if (error && error->code != TD_ERROR_DRIVER)
        return error;
    td_error_destroy(error);
    if (device < 0) {
        char known[TD_CONTEXTS_TEXT_BYTES];
        TD_TRY(td_lookup_backend(target)->find_contexts(target));
        td_contexts_text(&target->known, known, sizeof known);
        return td_error_create(TD_ERROR_CONTEXT,
                               "0x%" PRIx64 " is not a live CUDA context; those known are: %s",
                               options->context, known);
    }
    if (options->has_device && options->device != device)
        return td_error_create(TD_ERROR_CONTEXT, "context %#" PRIx64 " is on device %d, not %d",
                               context, device, options->device);
    contexts->items[contexts->count++] = context;
    return NULL;
}

static struct td_error *add_if_allowed(struct td_target *target, uint64_t context,
                                       struct td_contexts *contexts)
{
    int32_t device = target->options.device;
    if (target->options.has_device)
        TD_TRY(td_device_of(target, context, &device));
    if (context && device == target->options.device)
        contexts->items[contexts->count++] = context;
    return NULL;
}

struct td_error *td_contexts_allowed(struct td_target *target, struct td_contexts *contexts)
{
    contexts->count = 0;
    if (target->options.has_context)
        return find_given(target, contexts);
    TD_TRY(td_lookup_backend(target)->find_contexts(target));
    for (uint32_t i = 0; i < target->known.count; i++)
        TD_TRY(add_if_allowed(target, target->known.items[i], contexts));
    if (contexts->count)
        return NULL;
    char place[32] = "";
    if (target->options.has_device)
        snprintf(place, sizeof place, " on device %d", target->options.device);
    return td_error_create(TD_ERROR_CONTEXT,
                           "the program has no CUDA context%s that texdump can find; stop after "
                           "it has made one, or name one that no thread has current with --context",
                           place);
}

struct td_error *td_contexts_likely(struct td_target *target, struct td_contexts *contexts)
{
    contexts->count = 0;
    if (!target->options.has_context) {
        uint64_t current;
        TD_TRY(td_contexts_current(target, &current));
        TD_TRY(add_if_allowed(target, current, contexts));
    }
    return contexts->count ? NULL : td_contexts_allowed(target, contexts);
}
