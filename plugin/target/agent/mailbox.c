/* This file sends requests through a mailbox, and words their refusals for the user. */
#include "mailbox.h"

#include "arithmetic.h"

static const struct {
    enum td_code code;
    const char *message;
} refusals[] = {
    [TD_STATUS_UNANSWERED] = {TD_ERROR_SYSTEM, "the agent did not answer"},
    [TD_STATUS_VERSION] = {TD_ERROR_SYSTEM,
                           "the agent or the helper is from another version of "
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
    [TD_STATUS_UNSURE] = {TD_ERROR_STALLED, "other threads may be using the GPU"},
    [TD_STATUS_NO_KERNEL] = {TD_ERROR_NOT_FOUND, "the fetch kernel is not loaded"},
    [TD_STATUS_NO_ROOM] = {TD_ERROR_DRIVER,
                           "the GPU has no room for a replica of the texture, or for texdump's "
                           "stream; use --live at a stop where it is idle, or free some memory"},
    [TD_STATUS_EXCLUSIVE] = {TD_ERROR_DRIVER, "the GPU is in exclusive mode"},
    [TD_STATUS_DEAD_CONTEXT] =
        {TD_ERROR_CONTEXT,
         "the CUDA context is not live; choose another with --context or --device"},
};

struct td_error *td_status_error(uint32_t status)
{
    status = status < TD_COUNT(refusals) && refusals[status].message ? status : TD_STATUS_VERSION;
    return td_error_with_message(refusals[status].code, refusals[status].message);
}

/*
 * When the driver is asked about a destroyed array it fails or crashes, depending on what the heap
 * holds. After such a crash this marks the array as dead in the request, which can be sent again.
 */
static bool crashed_on_array(const struct td_mailbox *mailbox, const struct td_error *error,
                             struct td_request *request)
{
    if (error->code != TD_ERROR_DRIVER ||
        !td_succeeded(td_read(&mailbox->space, mailbox->address, request, sizeof *request)))
        return false;
    request->dead_array = request->array_in_use;
    request->array_in_use = 0;
    return request->dead_array;
}

struct td_error *td_mailbox_send(const struct td_mailbox *mailbox, struct td_request *request)
{
    request->version = TD_PROTOCOL_VERSION;
    request->status = TD_STATUS_UNANSWERED;
    request->count = 0;
    for (struct td_error *error;; td_error_destroy(error)) {
        TD_TRY(td_work_check());
        TD_TRY(td_write(&mailbox->space, mailbox->address, request, sizeof *request));
        /* The timeout is added to the request's own wait, so that the latter ends first. */
        error = mailbox->run(mailbox->context, mailbox->timeout + request->wait);
        if (!error)
            break;
        if (!crashed_on_array(mailbox, error, request))
            return error;
    }
    TD_TRY(td_read(&mailbox->space, mailbox->address, request, sizeof *request));
    if (request->status == TD_STATUS_FAILED)
        return td_error_create(TD_ERROR_DRIVER, "%.*s", (int)sizeof request->detail,
                               request->detail);
    return request->status == TD_STATUS_OK ? NULL : td_status_error(request->status);
}
