/*
 * This backend makes no call. It reads the driver's records, and has the debugger or the GPU's core
 * file supply the bytes.
 */
#include "cleanup.h"
#include "internal.h"
#include "target/program/core.h"

#include <inttypes.h>
#include <time.h>

/* While running threads may be changing the records, we try this often, and pause in between. */
#define TRIES 20
#define PAUSE_NANOSECONDS 100000

#define PAGE_BYTES 4096
#define LARGEST_SHARING ((uint64_t)2 << 20) /* A larger allocation has a block to itself. */

struct device {
    const struct td_target *target;
    uint64_t context;
};

/*
 * The debugger reaches only the whole pages of a block of device memory. A read
 * that fails on the last, partial page gets an error that explains this.
 */
static struct td_error *read_device(void *context, uint64_t address, void *bytes, uint64_t size)
{
    const struct device *device = context;
    const struct td_records *records = &device->target->records;
    const struct td_program *program = &device->target->program;
    if (program->gpu_core)
        return td_core_read(program->gpu_core, address, bytes, size);
    struct td_error *error =
        program->debugger->read_device(program->debugger->context, address, bytes, size);
    struct td_allocation found;
    if (!error || error->code != TD_ERROR_DRIVER ||
        !td_records_know(records, TD_PROFILE_DESCRIPTIONS) ||
        !td_succeeded(td_find_allocation(records, device->context, address, &found)))
        return error;
    uint64_t tail = found.size % PAGE_BYTES;
    if (found.size <= LARGEST_SHARING || !tail || address + size <= found.start + found.size - tail)
        return error;
    td_error_destroy(error);
    return td_error_create(
        TD_ERROR_DRIVER,
        "cuda-gdb cannot read the last %" PRIu64 " bytes of this allocation, "
        "which is over 2 MiB and no multiple of 4096; leave them out with "
        "--region, or let texdump copy at a stop where no thread is in the driver",
        tail);
}

/* Returns whether to ask again after a pause, in which case the error has been destroyed. */
static bool should_retry(const struct td_target *target, struct td_error *error, int *tries)
{
    if (!error || error->code != TD_ERROR_BLOCKED || !target->program.stop->others_may_run ||
        ++*tries == TRIES)
        return false;
    td_error_destroy(error);
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    return true;
}

static struct td_error *describe(struct td_target *target, const struct td_question *question)
{
    struct td_error *error = NULL;
    int tries = 0;
    do
        error = td_records_describe(&target->records, question->texture);
    while (should_retry(target, error, &tries));
    return error;
}

static struct td_error *list(struct td_target *target, const struct td_question *question)
{
    TD_AUTO_FREE uint32_t *handles = NULL;
    uint32_t count = 0;
    TD_TRY(td_records_handles(&target->records, question->context, &handles, &count));
    for (uint32_t i = 0; i < count; i++) {
        struct td_description texture = {.handle = handles[i], .context = question->context};
        TD_TRY(td_work_check());
        struct td_error *error = describe(target, &(struct td_question){.texture = &texture});
        /* A thread may be half-way through creating or destroying it. */
        if (error && error->code != TD_ERROR_NOT_FOUND)
            return error;
        if (td_succeeded(error))
            TD_TRY(td_list_add(question->answer, &texture, 1));
    }
    return NULL;
}

static struct td_error *read_linear(struct td_target *target, const struct td_space *device,
                                    const struct td_question *question)
{
    const struct td_description *texture = question->texture;
    struct td_allocation found = {0};
    bool is_known = td_records_know(&target->records, TD_PROFILE_ORIGINS) &&
                    td_succeeded(td_find_allocation(&target->records, question->context,
                                                    texture->address, &found));
    if (is_known ? td_is_imported(&target->records, &found) : texture->may_be_imported)
        return td_imported_error();
    return td_read_rows(device, texture->address, question->transfer, question->answer);
}

static struct td_error *read_box(struct td_target *target, const struct td_question *question)
{
    struct td_space device = {&(struct device){target, question->context}, read_device, NULL};
    const struct td_description *texture = question->texture;
    if (!td_is_array(texture))
        return read_linear(target, &device, question);
    struct td_records records;
    struct td_tiling tiling;
    TD_TRY(td_records_for_array(target, texture, &records));
    struct td_error *error = NULL;
    int tries = 0;
    do
        error = td_records_locate(&records, texture, question->transfer->level, &tiling);
    while (should_retry(target, error, &tries));
    return error ? error : td_untile(&tiling, &device, question->transfer, question->answer);
}

static struct td_error *find_gpu(struct td_target *target, const struct td_question *question)
{
    if (!td_has_context(&target->records.contexts, question->context))
        return td_status_error(TD_STATUS_DEAD_CONTEXT);
    *(struct td_gpu *)question->answer = td_records_gpu(&target->records, question->context);
    return NULL;
}

static struct td_error *find_contexts(struct td_target *target)
{
    target->known = target->records.contexts;
    return NULL;
}

static uint64_t context_at(const struct td_target *target, uint64_t address)
{
    return td_records_context(&target->records, address);
}

static struct td_error *find_current(struct td_target *target, uint64_t *context)
{
    const struct td_stop *stop = target->program.stop;
    *context = stop->focused_context ? context_at(target, stop->focused_context)
                                     : td_records_current(&target->records, stop->thread_pointer);
    return NULL;
}

static struct td_error *find_owners(struct td_target *target, uint32_t object, uint64_t address,
                                    uint64_t context, struct td_contexts *owners)
{
    if (object == TD_OBJECT_TEXREF && !td_records_know(&target->records, TD_PROFILE_REFERENCES))
        return td_agent_backend.find_owners(target, object, address, context, owners);
    owners->items[0] = td_records_owner(&target->records, object, address);
    owners->count = owners->items[0] != 0;
    return NULL;
}

static struct td_error *array_at(struct td_target *target, uint64_t address, uint64_t context,
                                 uint32_t *object)
{
    (void)context;
    if (td_records_owner(&target->records, TD_OBJECT_ARRAY, address))
        *object = TD_OBJECT_ARRAY;
    else if (td_records_owner(&target->records, TD_OBJECT_MIPMAPPED, address))
        *object = TD_OBJECT_MIPMAPPED;
    return NULL;
}

const struct td_backend td_records_backend = {
    .answer = {[TD_ASK_LIST] = list,
               [TD_ASK_DESCRIBE] = describe,
               [TD_ASK_DESCRIBE_ALL] = td_records_describe_all,
               [TD_ASK_READ] = read_box,
               [TD_ASK_GPU] = find_gpu},
    .find_contexts = find_contexts,
    .find_current = find_current,
    .context_at = context_at,
    .find_owners = find_owners,
    .array_at = array_at,
    .unlisted_streams = TD_ACTIVITY_UNASKED,
};
