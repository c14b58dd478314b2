/* This file loads the agent, by calls into the program's C library. */
#include "arithmetic.h"
#include "link.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>

#define SYMBOL "texdump_agent"
#define STACK_BYTES ((uint64_t)2 << 20) /* of the stack on which the loader runs */
#define TEXT_BYTES 8192                 /* for the strings that the calls take */
/*
 * This is the offset of r_state in struct r_debug, which is 0 while the list of libraries is whole.
 */
#define LOADER_STATE 24
#define UNCACHED_SIZE                                                                              \
    4096 /* This is too large for the thread's cache, so malloc takes its lock.                    \
          */

struct loader {
    struct td_link *link;
    int32_t thread;
    uint64_t stack;  /* its top, above which lies room for text */
    uint64_t result; /* of the last call */
};

static struct td_error *call_with(struct loader *loader, const char *name, struct td_call call)
{
    const struct td_program *program = loader->link->program;
    call.thread = loader->thread;
    TD_TRY(td_libc_symbol(program, name, &call.function));
    TD_TRY(td_link_call(loader->link, &call, loader->stack));
    loader->result = call.result;
    return NULL;
}

#define CALL(loader, name, ...)                                                                    \
    call_with(loader, name, (struct td_call){.arguments = {__VA_ARGS__}})

static struct td_error *write_text(const struct loader *loader, const char *text)
{
    if (strlen(text) >= TEXT_BYTES)
        return td_error_create(TD_ERROR_INPUT, "the agent's path is too long");
    return td_write(&loader->link->program->host, loader->stack, text, strlen(text) + 1);
}

/*
 * Checks that the locks of the loader and of malloc are free, by calls that take them. Giving up on
 * a lock here is harmless, whereas inside dlopen it would leave the loader locked.
 */
static struct td_error *try_locks(struct loader *loader)
{
    const struct td_program *program = loader->link->program;
    uint64_t debug = 0, harmless = 0;
    TD_TRY(td_libc_symbol(program, "_r_debug", &debug));
    if (td_peek(&program->host, debug + LOADER_STATE, sizeof(int)))
        return td_error_create(TD_ERROR_BLOCKED, "the program is in the middle of loading a "
                                                 "library; continue past that");
    /*
     * dl_iterate_phdr needs a callback. getpid ignores its arguments, and its result ends the walk.
     */
    TD_TRY(td_libc_symbol(program, "getpid", &harmless));
    TD_TRY(CALL(loader, "dl_iterate_phdr", harmless));
    TD_TRY(CALL(loader, "malloc", UNCACHED_SIZE));
    return CALL(loader, "free", loader->result);
}

static struct td_error *open_library(struct loader *loader)
{
    struct td_link *link = loader->link;
    TD_TRY(try_locks(loader));
    TD_TRY(write_text(loader, link->options->agent_path));
    TD_TRY(CALL(loader, "dlopen", loader->stack, RTLD_NOW));
    TD_TRY(write_text(loader, SYMBOL));
    if (loader->result)
        TD_TRY(CALL(loader, "dlsym", loader->result, loader->stack));
    if ((link->address = loader->result))
        return NULL;
    char reason[256] = "";
    TD_TRY(CALL(loader, "dlerror", 0));
    td_error_destroy(td_read(&link->program->host, loader->result, reason, sizeof reason - 1));
    return td_error_create(TD_ERROR_INPUT,
                           "the program cannot load the agent (%s); copy libtexdump_agent.so "
                           "where it can, and name that with 'set texdump agent-path'",
                           reason);
}

/* The thread's own stack may be too small for the loader. */
static struct td_error *load_on_new_stack(struct loader *loader)
{
    TD_TRY(CALL(loader, "mmap", 0, STACK_BYTES + TEXT_BYTES, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS, UINT64_MAX));
    uint64_t base = loader->result;
    if (base == (uintptr_t)MAP_FAILED)
        return td_error_create(TD_ERROR_SYSTEM,
                               "the program has no memory left for texdump's agent");
    loader->stack = base + STACK_BYTES;
    struct td_error *error = open_library(loader);
    loader->stack = 0;
    td_error_destroy(CALL(loader, "munmap", base, STACK_BYTES + TEXT_BYTES));
    return error;
}

static struct td_error *load(struct td_link *link)
{
    const struct td_space *host = &link->program->host;
    struct loader loader = {.link = link};
    int saved_errno = 0;
    TD_TRY(td_thread_borrow(link->program, &loader.thread));
    TD_TRY(CALL(&loader, "__errno_location", 0));
    uint64_t errno_address = loader.result;
    TD_TRY(td_read(host, errno_address, &saved_errno, sizeof saved_errno));
    struct td_error *error = load_on_new_stack(&loader);
    td_error_destroy(td_write(host, errno_address, &saved_errno, sizeof saved_errno));
    return error;
}

struct td_error *td_link_load(struct td_link *link)
{
    const struct td_program *program = link->program;
    if (link->address)
        return NULL;
    if (!td_region_named(program, "libcuda.so"))
        return td_status_error(TD_STATUS_NO_DRIVER);
    const struct td_region *loaded = td_region_named(program, link->options->agent_path);
    if (loaded)
        link->address = td_library_symbol(&program->host, loaded->start, SYMBOL);
    if (!link->address)
        TD_TRY(load(link));
    struct td_error *error =
        td_read(&program->host, link->address, &link->agent, sizeof link->agent);
    if (!error && link->agent.version != TD_PROTOCOL_VERSION)
        error = td_status_error(TD_STATUS_VERSION);
    if (error)
        link->address = 0;
    return error;
}
