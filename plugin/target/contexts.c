/* Which CUDA contexts the program has, and which of them a command means. */
#include "arithmetic.h"
#include "cleanup.h"
#include "target.h"

#include <inttypes.h>
#include <stdio.h>

#define SMALLEST_CONTEXT 32

void td_contexts_text(const struct td_contexts *contexts, char *text, size_t size)
{
    size_t used = snprintf(text, size, "%s", contexts->count ? "" : "none");
    for (uint32_t i = 0; i < contexts->count && used < size; i++)
        used +=
            snprintf(text + used, size - used, "%s%#" PRIx64, i ? ", " : "", contexts->items[i]);
}

/* Gives -1 unless the context is live. A thread keeps a destroyed one as its current one. */
static struct td_error *device_of(struct td_target *target, uint64_t context, int32_t *device)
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

static struct td_error *add_if_live(struct td_target *target, uint64_t context)
{
    struct td_contexts *known = &target->known;
    int32_t device = -1;
    if (!td_has_context(known, context) && known->count < TD_COUNT(known->items))
        TD_TRY(device_of(target, context, &device));
    if (device >= 0)
        known->items[known->count++] = context;
    return NULL;
}

/* No call lists contexts: these are the primary ones, cuda-gdb's, and each thread's. */
static struct td_error *ask_for_contexts(struct td_target *target)
{
    struct td_link *link = &target->link;
    const struct td_stop *stop = target->program.stop;
    struct td_request request = {.operation = TD_OP_PRIMARIES};
    uint64_t primaries[TD_MOST_CONTEXTS];
    TD_TRY(td_target_connect(target, TD_NEED_DESCRIPTION));
    TD_TRY(td_link_send(link, &request));
    uint32_t count = td_min(request.count, TD_COUNT(primaries));
    TD_TRY(td_read(&link->mailbox.space, td_mailbox_scratch(&link->mailbox), primaries,
                   count * sizeof *primaries));
    for (uint32_t i = 0; i < count; i++)
        TD_TRY(add_if_live(target, primaries[i]));
    for (uint32_t i = 0; i < stop->device_context_count; i++)
        TD_TRY(add_if_live(target, stop->device_contexts[i]));

    TD_AUTO_FREE int32_t *threads = NULL;
    TD_TRY(td_program_threads(&target->program, &threads, &count));
    for (uint32_t i = 0; i < count; i++) {
        uint64_t context = 0;
        if (td_succeeded(td_link_current(link, threads[i], &context)))
            TD_TRY(add_if_live(target, context));
    }
    return NULL;
}

static struct td_error *find_known(struct td_target *target)
{
    if (target->records.layout)
        target->known = target->records.contexts;
    else if (!target->has_known)
        TD_TRY(ask_for_contexts(target));
    target->has_known = true;
    return NULL;
}

struct td_error *td_contexts_find_current(struct td_target *target)
{
    const struct td_stop *stop = target->program.stop;
    uint64_t context = stop->focused_context;
    int32_t device = 0;
    if (target->has_current)
        return NULL;
    if (target->records.layout) {
        context = context ? td_records_context(&target->records, context)
                          : td_records_current(&target->records, stop->thread_pointer);
    } else if (!context) {
        TD_TRY(td_target_connect(target, TD_NEED_DESCRIPTION));
        TD_TRY(td_link_current(&target->link, stop->thread, &context));
        TD_TRY(device_of(target, context, &device));
    }
    target->current = device < 0 ? 0 : context;
    target->has_current = true;
    return NULL;
}

static struct td_error *find_given(struct td_target *target, struct td_contexts *contexts)
{
    const struct td_options *options = &target->options;
    uint64_t context = target->records.layout
                           ? td_records_context(&target->records, options->context)
                           : options->context;
    int32_t device = -1;
    struct td_error *error = device_of(target, context, &device);
    /* The driver may also crash on an address that is no context. */
    if (error && error->code != TD_ERROR_DRIVER)
        return error;
    td_error_destroy(error);
    if (device < 0) {
        char known[512];
        TD_TRY(find_known(target));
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
        TD_TRY(device_of(target, context, &device));
    if (context && device == target->options.device)
        contexts->items[contexts->count++] = context;
    return NULL;
}

struct td_error *td_contexts_allowed(struct td_target *target, struct td_contexts *contexts)
{
    contexts->count = 0;
    if (target->options.has_context)
        return find_given(target, contexts);
    TD_TRY(find_known(target));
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
        TD_TRY(td_contexts_find_current(target));
        TD_TRY(add_if_allowed(target, target->current, contexts));
    }
    return contexts->count ? NULL : td_contexts_allowed(target, contexts);
}
