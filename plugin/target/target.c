/* Requests through a mailbox, and what their refusals mean to the user. */
#include "target.h"

#include "arithmetic.h"

static const struct {
    enum td_code code;
    const char *message;
} refusals[] = {
    [TD_STATUS_UNANSWERED] = {TD_ERROR_SYSTEM, "the agent did not answer"},
    [TD_STATUS_VERSION] = {TD_ERROR_SYSTEM,
                           "the agent or the sampler is from another version of "
                           "texdump; install one version, and restart the program"},
    [TD_STATUS_NO_DRIVER] = {TD_ERROR_DRIVER,
                             "the program has not loaded CUDA (libcuda.so.1); stop "
                             "after it has created a texture"},
    [TD_STATUS_NOT_INITIALISED] = {TD_ERROR_DRIVER,
                                   "CUDA is not initialised in the program, or has shut down; stop "
                                   "while a texture exists"},
    [TD_STATUS_OLD_DRIVER] = {TD_ERROR_DRIVER, "texdump needs a CUDA 12.0 driver or later"},
    [TD_STATUS_NOT_FOUND] = {TD_ERROR_NOT_FOUND, "the driver knows no such object"},
    [TD_STATUS_FREED] = {TD_ERROR_INPUT, "the texture's memory has been freed"},
    [TD_STATUS_BUSY] = {TD_ERROR_STALLED, "the GPU is busy with the program's work"},
    [TD_STATUS_CAPTURING] = {TD_ERROR_INPUT, "the program is capturing a graph, which --sync and "
                                             "--live would ruin; leave them out"},
    [TD_STATUS_STALLED] = {TD_ERROR_STALLED,
                           "the GPU did not run the copy in time, as when a kernel's first launch "
                           "waits behind running work; start the program with "
                           "CUDA_MODULE_LOADING=EAGER, or give a longer --timeout"},
    [TD_STATUS_BLOCKED] = {TD_ERROR_BLOCKED,
                           "a stopped thread is inside the CUDA driver and holds one of its locks; "
                           "step or continue to another stop, and try again"},
    [TD_STATUS_NO_KERNEL] = {TD_ERROR_NOT_FOUND, "the fetch kernel is not loaded"},
    [TD_STATUS_NO_ROOM] = {TD_ERROR_DRIVER,
                           "the GPU has no room for a replica of the texture, or for texdump's "
                           "stream; use --live at a stop where it is idle, or free some memory"},
    [TD_STATUS_NOT_CURRENT] = {TD_ERROR_BLOCKED,
                               "a kernel is stopped, and no host thread is free to take up the "
                               "texture's context; try another stop, such as a host line"},
    [TD_STATUS_DEAD_CONTEXT] =
        {TD_ERROR_CONTEXT,
         "the CUDA context is not live; choose another with --context or --device"},
};

struct td_error *td_error_with_message(enum td_code code, const char *message)
{
    return td_error_create(code, "%s", message);
}

struct td_error *td_target_read(const struct td_target *target, uint64_t address, void *bytes,
                                uint64_t size)
{
    return target->pid ? td_process_read(target->pid, address, bytes, size)
                       : target->read_host(address, bytes, size);
}

struct td_error *td_target_write(const struct td_target *target, uint64_t address,
                                 const void *bytes, uint64_t size)
{
    return target->pid ? td_process_write(target->pid, address, bytes, size)
                       : target->write_host(address, (void *)bytes, size);
}

struct td_error *td_target_read_scratch(const struct td_target *target, void *bytes, uint64_t size)
{
    return td_target_read(target, target->mailbox + sizeof(struct td_request), bytes, size);
}

struct td_error *td_target_write_scratch(const struct td_target *target, const void *bytes,
                                         uint64_t size)
{
    return td_target_write(target, target->mailbox + sizeof(struct td_request), bytes, size);
}

/* Asked about a destroyed array, the driver fails or crashes, as the heap happens to lie. */
static bool crashed_on_array(const struct td_target *target, const struct td_error *error,
                             struct td_request *request)
{
    if (error->code != TD_ERROR_DRIVER)
        return false;
    uint32_t operation = request->operation;
    struct td_error *unread = td_target_read(target, target->mailbox, request, sizeof *request);
    bool crashed = !unread && request->array_in_use;
    td_error_destroy(unread);
    request->operation = operation;
    request->dead_array = request->array_in_use;
    request->array_in_use = 0;
    return crashed;
}

static struct td_error *exchange(const struct td_target *target, int32_t thread,
                                 const struct td_request *question, struct td_request *answer)
{
    for (struct td_request asked = *question;;) {
        TD_TRY(td_work_check());
        TD_TRY(td_target_write(target, target->mailbox, &asked, sizeof asked));
        /* The request's own waits end first, so that it is rarely abandoned. */
        struct td_error *error = target->run(asked.operation, thread, target->timeout + asked.wait);
        if (!error)
            return td_target_read(target, target->mailbox, answer, sizeof *answer);
        if (!crashed_on_array(target, error, &asked))
            return error;
        td_error_destroy(error);
    }
}

struct td_error *td_target_request(const struct td_target *target, int32_t thread,
                                   struct td_request *request)
{
    request->version = TD_PROTOCOL_VERSION;
    request->status = TD_STATUS_UNANSWERED;
    request->lock_wait = target->lock_wait;
    request->entry = target->at_kernel_stop ? TD_ENTRY_NONE : TD_ENTRY_PUSH;
    request->count = 0;
    struct td_request question = *request;
    TD_TRY(exchange(target, thread, &question, request));
    if (request->status == TD_STATUS_NOT_CURRENT) {
        question.entry = TD_ENTRY_EMPTY;
        TD_TRY(exchange(target, thread, &question, request));
    }

    /* The thread that holds a lock can still look things up. */
    if (request->status == TD_STATUS_BLOCKED && request->lock_owner > 0 && target->pid &&
        (request->operation == TD_OP_DESCRIBE || request->operation == TD_OP_LIST))
        td_error_destroy(exchange(target, request->lock_owner, &question, request));

    if (request->status == TD_STATUS_OK)
        return NULL;
    if (request->status == TD_STATUS_FAILED)
        return td_error_create(TD_ERROR_DRIVER, "%.*s", (int)sizeof request->detail,
                               request->detail);
    uint32_t status = request->status < TD_COUNT(refusals) ? request->status : TD_STATUS_VERSION;
    return td_error_with_message(refusals[status].code, refusals[status].message);
}
