/*
 * This file deals with a launch as the host sees it, inside the call that makes it. The agent
 * serves its two requests, in td_op_signature (driver/signature.c) and td_op_sync
 * (driver/contexts.c). A watch's offers come from driver/recorder/watch.c.
 */
#include "arithmetic.h"
#include "call_table.h"
#include "signatures.h"
#include "target/backends/access.h"
#include "target/journal/reader.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

const char *td_launching_function(uint32_t index)
{
    for (uint32_t i = 0; td_row_at(i); i++)
        if (td_row_at(i)->action == LAUNCH && !index--)
            return td_row_at(i)->name;
    return NULL;
}

static uint64_t read_word(const void *host, uint64_t address)
{
    return td_peek(host, address, sizeof(uint64_t));
}

struct td_error *td_launch_of_call(struct td_target *target, const char *function,
                                   const uint64_t arguments[], struct td_launch *launch)
{
    struct td_word_reader memory = {read_word, &td_target_program(target)->host};
    struct td_driver_call call = {td_row_for_symbol(function), arguments,
                                  td_is_per_thread(function)};
    if (!call.row || call.row->action != LAUNCH)
        return td_error_create(TD_ERROR_INPUT, "%s launches no kernel", function);
    *launch = td_call_launch(&call, &memory);
    return NULL;
}

struct td_error *td_launch_arguments(struct td_target *target, const struct td_launch *launch,
                                     const struct td_signature *signature, void *bytes)
{
    const struct td_space *host = &td_target_program(target)->host;
    struct td_word_reader memory = {read_word, host};
    for (uint32_t i = 0; i < signature->count; i++) {
        struct td_parameter place = signature->parameters[i];
        uint64_t address = td_argument_address(launch, i, place, &memory);
        if (!td_succeeded(td_read(host, address, (char *)bytes + place.offset, place.size)))
            return td_error_create(
                TD_ERROR_INPUT,
                "the launch's arguments cannot be read: argument %u is at %#" PRIx64, i, address);
    }
    return NULL;
}

/* Gives the launching thread's context. In any other, the launch's handles name other things. */
static struct td_error *launching_context(struct td_target *target, uint64_t *context)
{
    struct td_contexts contexts;
    uint64_t current;
    TD_TRY(td_contexts_likely(target, &contexts));
    TD_TRY(td_contexts_current(target, &current));
    if (current && current != contexts.items[0])
        return td_error_create(TD_ERROR_INPUT, "the launch is in another context than --device or "
                                               "--context names; leave them out");
    *context = contexts.items[0];
    return NULL;
}

static struct td_error *send(struct td_target *target, enum td_need need,
                             struct td_request *request, struct td_payload payload)
{
    TD_TRY(launching_context(target, &request->context));
    return td_target_send(target, need, request, payload);
}

struct td_error *td_signature_of(struct td_target *target, uint64_t function,
                                 struct td_signature *signature)
{
    if (!td_target_is_host(target, function))
        return td_error_create(TD_ERROR_INPUT, "the launch names %#" PRIx64 ", which is no kernel",
                               function);
    if (td_journal_has_code(td_target_journal(target))) {
        uint64_t context = 0;
        struct td_gpu gpu;
        TD_TRY(launching_context(target, &context));
        TD_TRY(td_target_gpu(target, context, &gpu));
        return td_recorded_signature(target, function, gpu.architecture, signature);
    }
    /* Asking may load the kernel, and the driver then waits for cuda-gdb to see that. */
    bool loads = td_target_program(target)->stop->under_cuda_gdb &&
                 td_target_options(target)->read_route != TD_READ_DEBUGGER;
    struct td_request request = {.operation = TD_OP_SIGNATURE, .function = function};
    struct td_payload payload = {.received = signature, .received_bytes = sizeof *signature};
    TD_TRY(send(target, loads ? TD_NEED_GPU : TD_NEED_DESCRIPTION, &request, payload));
    signature->symbol[sizeof signature->symbol - 1] = '\0';
    signature->count = td_min(signature->count, TD_MOST_PARAMETERS);
    return NULL;
}

struct td_error *td_stream_await(struct td_target *target, uint64_t stream, bool *capturing)
{
    /* No other thread can name a thread's own stream, but the legacy stream waits for it. */
    bool named = stream && stream != (uintptr_t)CU_STREAM_PER_THREAD;
    struct td_request request = {.operation = TD_OP_SYNC,
                                 .wait = td_target_options(target)->timeout,
                                 .stream = named ? stream : (uintptr_t)CU_STREAM_LEGACY};
    struct td_error *error = send(target, TD_NEED_GPU, &request, (struct td_payload){0});
    *capturing = request.status == TD_STATUS_CAPTURING;
    if (!*capturing && request.status != TD_STATUS_BUSY)
        return error;
    td_error_destroy(error);
    return *capturing ? NULL
                      : td_error_create(TD_ERROR_STALLED,
                                        "the launch's stream is still busy after %g s, and may be "
                                        "waiting for the host; --timeout gives it longer",
                                        request.wait);
}

bool td_stream_is_captured(struct td_target *target, uint64_t stream)
{
    /* The legacy stream is never captured, and no other thread can name a thread's own. */
    struct td_request request = {.operation = TD_OP_SYNC, .stream = stream};
    if (stream > (uintptr_t)CU_STREAM_PER_THREAD)
        td_error_destroy(send(target, TD_NEED_GPU, &request, (struct td_payload){0}));
    return request.status == TD_STATUS_CAPTURING;
}

struct td_error *td_watch_places_of(struct td_target *target, struct td_watch_places *places)
{
    struct td_journal_reader *journal = td_target_journal(target);
    if (td_target_program(target)->stop->core)
        return td_error_create(
            TD_ERROR_INPUT,
            "a core file launches nothing; texinfo --args lists what its kernel was given");
    *places = (struct td_watch_places){0};
    if (td_journal_head(journal))
        *places = (struct td_watch_places){td_recorder_symbol(journal, "texdump_launch"),
                                           td_recorder_symbol(journal, "texdump_watch"),
                                           td_recorder_symbol(journal, "texdump_tally")};
    return NULL;
}

int32_t td_tally_file(void)
{
    int file = memfd_create("texdump-launches", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, sizeof(struct td_tally)) == 0)
        return file;
    close(file);
    return -1;
}
