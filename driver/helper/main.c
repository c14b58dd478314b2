/*
 * The helper is a process of texdump's own. It compiles fetch kernels and runs them on replicas
 * (replica.h), so that neither NVRTC nor a kernel launch has to happen in the stopped program.
 * Another one, which ends straight afterwards, makes the specimens for a profile (specimens.h).
 *
 * Its argument is the libcuda to use, and its standard input is a socket to the plugin. It first
 * sends the address of its mailbox, and then answers each enum td_helper_message that arrives with
 * one byte. Between commands it stays, but ends if a GPU that it uses runs short of memory.
 */
#include "kernels.h"
#include "operations.h"
#include "replica.h"
#include "specimens/making.h"

#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#define ROOM_POLL_MILLISECONDS 100

static bool do_nothing(struct td_request *request)
{
    (void)request;
    return true;
}

static bool (*const operations[TD_OP_COUNT])(struct td_request *request) = {
    [TD_OP_COMPILE] = td_op_compile,
    [TD_OP_CREATE] = td_op_create,
    [TD_OP_UPLOAD] = td_op_upload,
    [TD_OP_LOAD] = td_op_load,
    [TD_OP_FETCH] = td_op_fetch,
    [TD_OP_DESTROY] = td_op_destroy,
    [TD_OP_DEVICE] = td_op_device,
    [TD_OP_LOAD_DRIVER] = do_nothing,
    [TD_OP_END_SPECIMENS] = td_op_end_specimens,
    [TD_OP_SPECIMENS] = td_op_specimens,
    [TD_OP_READ_RAW] = td_op_read_raw,
};

static bool load_driver(struct td_request *request, const char *path)
{
    static void *library;
    if (!library && (library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL)))
        td_driver_resolve(library);
    /*
     * Compiling asks the driver only for its version, and can do without. For a core file
     * (`any_gpu`), a missing driver is reported later, as a missing GPU.
     */
    return library || request->any_gpu || request->operation == TD_OP_COMPILE ||
           td_fail(request,
                   request->operation == TD_OP_LOAD_DRIVER
                       ? "the driver cannot be loaded here (%s)"
                       : "a replica needs the CUDA driver (%s); use --live",
                   dlerror());
}

static void serve(struct td_request *request, const char *driver_path)
{
    uint32_t operation = request->operation;
    if (request->version != TD_PROTOCOL_VERSION || operation >= TD_OP_COUNT ||
        !operations[operation])
        request->status = TD_STATUS_VERSION;
    else if (load_driver(request, driver_path) &&
             (!request->context ||
              TD_CALL(request, cuCtxSetCurrent, td_pointer(request->context))) &&
             operations[operation](request))
        request->status = TD_STATUS_OK;
}

/* Waits for the next byte. Returns false if a GPU runs short of memory before that. */
static bool wait_while_gpus_have_room(void)
{
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, ROOM_POLL_MILLISECONDS) <= 0)
        if (!td_gpus_have_room())
            return false;
    return true;
}

int main(int argc, char **argv)
{
    static struct {
        struct td_request request;
        char scratch[TD_SCRATCH_BYTES];
    } mailbox;
    if (argc != 2)
        return 2;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* A crash of ours must not leave a core file, which might replace the program's. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    uint64_t address = (uintptr_t)&mailbox;
    if (write(STDIN_FILENO, &address, sizeof address) != sizeof address)
        return 1;
    for (char message; read(STDIN_FILENO, &message, 1) == 1;) {
        if (message == TD_MESSAGE_REQUEST)
            serve(&mailbox.request, argv[1]);
        if ((message == TD_MESSAGE_REST && !td_gpus_have_room()) ||
            write(STDIN_FILENO, &message, 1) != 1 ||
            (message == TD_MESSAGE_REST && !wait_while_gpus_have_room()))
            break;
    }
    /* The plugin takes the closing of the socket to mean that the memory is free. */
    td_leave_gpus();
    return 0;
}
