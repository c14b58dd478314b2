/*
 * This file finds the description behind what the user has named, or words why there is none. It
 * also lists the live handles.
 */
#include "internal.h"

#include <inttypes.h>
#include <stdio.h>

/* These are the sizes of the parts of messages. */
#define ADVICE_BYTES 600 /* This holds a list of contexts, and a sentence around it. */
#define EXPLANATION_BYTES 160

static const char *const nouns[] = {
    [TD_OBJECT_TEXTURE] = "texture",
    [TD_OBJECT_SURFACE] = "surface",
    [TD_OBJECT_ARRAY] = "array",
    [TD_OBJECT_MIPMAPPED] = "mipmapped array",
    [TD_OBJECT_TEXREF] = "texture reference",
};

/* Adds what no driver call tells. */
static void add_details(const struct td_target *target, struct td_description *texture)
{
    if (texture->resource == TD_RESOURCE_LINEAR && td_format_bytes(texture->stored.format))
        texture->stored.width = texture->layout.width =
            texture->pitch / td_format_bytes(texture->stored.format);
    td_records_add_border(&target->records, texture);
}

struct td_error *td_target_list(struct td_target *target, struct td_list *list)
{
    struct td_contexts contexts;
    target->list.count = 0;
    TD_TRY(td_contexts_allowed(target, &contexts));
    for (uint32_t i = 0; i < contexts.count; i++) {
        struct td_question question = {.context = contexts.items[i], .answer = &target->list};
        TD_TRY(td_target_ask(target, TD_ASK_LIST, &question));
    }
    for (uint32_t i = 0; i < target->list.count; i++)
        add_details(target, &target->list.items[i]);
    *list = target->list;
    return NULL;
}

/* The contexts in which a value names something. */
struct matches {
    uint32_t count;
    struct td_description first;
    char places[TD_CONTEXTS_TEXT_BYTES]; /* their list, for a message */
};

static struct td_error *search(struct td_target *target, const struct td_reference *reference,
                               const struct td_contexts *contexts, struct matches *matches)
{
    *matches = (struct matches){0};
    for (uint32_t i = 0; i < contexts->count; i++) {
        struct td_description texture = {
            .handle = reference->value, .context = contexts->items[i], .object = reference->object};
        struct td_error *error = td_target_describe(target, &texture);
        if (error && error->code != TD_ERROR_NOT_FOUND)
            return error;
        if (!td_succeeded(error))
            continue;
        size_t used = strlen(matches->places);
        snprintf(matches->places + used, sizeof matches->places - used,
                 "%s%#" PRIx64 " (device %d)", used ? ", " : "", texture.context, texture.device);
        if (!matches->count++)
            matches->first = texture;
    }
    return NULL;
}

static struct td_error *not_live(struct td_target *target, const struct td_reference *reference)
{
    struct td_contexts all;
    struct matches elsewhere = {0};
    char advice[ADVICE_BYTES] = "it was destroyed or never created; texinfo lists the live ones";
    if (target->program.stop->at_kernel_stop && !td_journal_head(&target->journal))
        snprintf(advice, sizeof advice,
                 "it was never created, or destroyed after the launch; for the latter, run again "
                 "after `set texdump record on`, or with CUDA_LAUNCH_BLOCKING=1");
    if (td_succeeded(td_contexts_allowed(target, &all)) &&
        td_succeeded(search(target, reference, &all, &elsewhere)) && elsewhere.count)
        snprintf(advice, sizeof advice, "it is live in context %s, which --context chooses",
                 elsewhere.places);
    return td_error_create(TD_ERROR_NOT_FOUND,
                           "handle %" PRIu64 " is not a live texture or surface here: %s",
                           reference->value, advice);
}

struct td_error *td_target_array_at(struct td_target *target, uint64_t address, uint64_t context,
                                    uint32_t *object)
{
    *object = 0;
    return td_lookup_backend(target)->array_at(target, address, context, object);
}

/* Returns the kind of array that is known, without a call, to be at an address, or 0. */
static uint32_t array_at(struct td_target *target, uint64_t address)
{
    uint32_t object;
    return td_succeeded(td_target_array_at(target, address, 0, &object)) ? object : 0;
}

static struct td_error *is_an_array(const struct td_reference *reference, uint32_t object)
{
    return td_error_create(
        TD_ERROR_INPUT, "%s is %#" PRIx64 ", which is a CUDA %s, not %s; --kind %s reads it",
        reference->name, reference->value, nouns[object],
        reference->object == TD_OBJECT_POINTER ? "the address of its texels" : "a texture handle",
        object == TD_OBJECT_ARRAY ? "array" : "mipmapped");
}

static bool is_live(struct td_target *target, uint32_t object, uint64_t value,
                    struct matches *found)
{
    struct td_contexts contexts;
    struct td_reference reference = {.object = object, .value = value};
    return td_succeeded(td_contexts_likely(target, &contexts)) &&
           td_succeeded(search(target, &reference, &contexts, found)) && found->count &&
           (object != TD_OBJECT_POINTER || found->first.storage != TD_STORAGE_FREED);
}

/* Returns the error for a value that is too large for a handle, and says what else it may be. */
static struct td_error *not_a_handle(struct td_target *target, const struct td_reference *reference)
{
    struct matches found;
    uint64_t value = reference->value, held = 0;
    char what[EXPLANATION_BYTES] = "it may be uninitialised or overwritten";
    if (array_at(target, value))
        return is_an_array(reference, array_at(target, value));
    if (td_target_is_host(target, value)) {
        held = td_peek(&target->program.host, value, sizeof held);
        snprintf(what, sizeof what, "it is an address in host memory, which --kind pointer reads");
    } else if (is_live(target, TD_OBJECT_POINTER, value, &found)) {
        snprintf(what, sizeof what, "it is a device pointer, which --kind pointer reads");
    }
    if (held && held < TD_HANDLE_LIMIT && is_live(target, TD_OBJECT_TEXTURE, held, &found))
        snprintf(what, sizeof what,
                 "it is a host address that holds %" PRIu64 ", a live %s, so a handle's address "
                 "may have been passed in place of the handle",
                 held, nouns[found.first.object]);
    return td_error_create(TD_ERROR_INPUT, "%s is %#" PRIx64 ", which is not a texture handle: %s",
                           reference->name, value, what);
}

/* Describes a texture that the running kernel was given, and that the host has destroyed since. */
static bool find_destroyed(struct td_target *target, uint64_t handle, uint64_t context,
                           struct td_description *texture)
{
    struct td_entry entry;
    if (!target->program.stop->at_kernel_stop ||
        !td_destroyed_after_launch(&target->journal, handle, context, &entry))
        return false;
    *texture = (struct td_description){.handle = entry.arguments.resource.res.linear.devPtr,
                                       .context = entry.context,
                                       .object = td_object_behind(&entry.arguments.resource)};
    if (!td_succeeded(td_target_describe(target, texture)))
        return false;
    td_describe_destroyed(&entry, texture);
    return true;
}

static struct td_error *find_handle(struct td_target *target, const struct td_reference *reference,
                                    struct matches *found)
{
    struct td_contexts contexts;
    uint64_t handle = reference->value;
    /* The driver ignores the upper bits, so garbage could pass for a live handle. */
    if (handle >= TD_HANDLE_LIMIT)
        return not_a_handle(target, reference);
    TD_TRY(td_contexts_likely(target, &contexts));
    if (contexts.count == 1 && find_destroyed(target, handle, contexts.items[0], &found->first))
        return NULL;
    TD_TRY(search(target, reference, &contexts, found));
    if (!found->count)
        return not_live(target, reference);
    if (found->count > 1)
        return td_error_create(TD_ERROR_INPUT,
                               "handle %" PRIu64 " is live in several contexts: %s; choose with "
                               "--context or --device",
                               handle, found->places);
    const char *actual = nouns[found->first.object == TD_OBJECT_SURFACE];
    if (!reference->either_handle && found->first.object != reference->object)
        return td_error_create(TD_ERROR_INPUT,
                               "handle %" PRIu64 " is a %s, not a %s, so %s is stale or mistyped; "
                               "--kind %s reads it anyway",
                               handle, actual, nouns[reference->object], reference->name, actual);
    return NULL;
}

static struct td_error *find_pointer(struct td_target *target, const struct td_reference *reference,
                                     struct matches *found)
{
    uint64_t address = reference->value, host_bytes = td_host_bytes_from(&target->program, address);
    struct td_layout bytes = {TD_SHAPE_1D, 0, 1, 1, 0, 1, {TD_TYPE_UINT8, 1}};
    struct td_contexts contexts;
    found->first = (struct td_description){.handle = address,
                                           .device = -1,
                                           .object = TD_OBJECT_POINTER,
                                           .resource = TD_RESOURCE_LINEAR,
                                           .storage = TD_STORAGE_HOST,
                                           .address = address,
                                           .capacity = host_bytes,
                                           .host_address = address,
                                           .stored = bytes,
                                           .layout = bytes};
    if (reference->memory) {
        found->first.storage = reference->storage;
        found->first.capacity = reference->memory->size;
        return NULL;
    }
    if (host_bytes && !reference->needs_cuda_memory)
        return array_at(target, address) ? is_an_array(reference, array_at(target, address)) : NULL;
    TD_TRY(td_contexts_likely(target, &contexts));
    contexts.count = 1;
    TD_TRY(search(target, reference, &contexts, found));
    if (!found->count || found->first.storage == TD_STORAGE_FREED)
        return td_error_create(TD_ERROR_NOT_FOUND,
                               "%s is %#" PRIx64 ", in no live host or device allocation",
                               reference->name, address);
    return NULL;
}

struct td_error *td_target_owners(struct td_target *target, uint32_t object, uint64_t address,
                                  uint64_t context, struct td_contexts *owners)
{
    owners->count = 0;
    return td_lookup_backend(target)->find_owners(target, object, address, context, owners);
}

/* Finds an array, a mipmapped array or a texture reference. */
static struct td_error *find_object(struct td_target *target, const struct td_reference *reference,
                                    struct matches *found)
{
    struct td_contexts contexts = {0};
    uint64_t address = reference->value;
    TD_TRY(td_target_owners(target, reference->object, address, 0, &contexts));
    if (contexts.count > 1) {
        td_contexts_text(&contexts, found->places, sizeof found->places);
        return td_error_create(TD_ERROR_INPUT,
                               "the driver cannot say which context %s belongs to; choose one of "
                               "%s with --context or --device",
                               reference->name, found->places);
    }
    TD_TRY(search(target, reference, &contexts, found));
    if (!found->count ||
        (found->first.storage == TD_STORAGE_FREED && reference->object != TD_OBJECT_TEXREF))
        return td_error_create(TD_ERROR_INPUT,
                               "%s is %#" PRIx64 ", not a live %s: freed, or never created",
                               reference->name, address, nouns[reference->object]);
    return NULL;
}

struct td_error *td_target_find(struct td_target *target, const struct td_reference *reference,
                                struct td_description *description)
{
    struct matches found;
    if (!reference->value && !reference->memory)
        return td_error_create(TD_ERROR_INPUT,
                               "%s is 0, which names nothing; stop after it is created",
                               reference->name);
    if (reference->object == TD_OBJECT_TEXTURE || reference->object == TD_OBJECT_SURFACE)
        TD_TRY(find_handle(target, reference, &found));
    else if (reference->object == TD_OBJECT_POINTER)
        TD_TRY(find_pointer(target, reference, &found));
    else
        TD_TRY(find_object(target, reference, &found));
    *description = found.first;
    add_details(target, description);
    td_journal_mark_freed(&target->journal, description);
    return NULL;
}

bool td_target_is_host(const struct td_target *target, uint64_t address)
{
    return td_host_bytes_from(&target->program, address) != 0;
}

struct td_error *td_target_variable(struct td_target *target, const char *symbol,
                                    const char *kernels, struct td_variable *found)
{
    *found = (struct td_variable){0};
    struct td_contexts contexts;
    if (!td_records_know(&target->records, TD_PROFILE_VARIABLES))
        return td_why_unknown(target, "its variables");
    TD_TRY(td_contexts_likely(target, &contexts));
    for (uint32_t i = 0; i < contexts.count; i++)
        TD_TRY(td_records_variable(&target->records, contexts.items[i], symbol, kernels, found));
    if (found->matches > 1)
        return td_error_create(TD_ERROR_INPUT, "%u modules or contexts have one of that name",
                               found->matches);
    return found->matches ? NULL
                          : td_error_create(TD_ERROR_INPUT, "its module is not loaded yet, which "
                                                            "happens when it is first used");
}
