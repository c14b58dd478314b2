/*
 * This file chooses a thread of the program's for a call into the C library. A thread that was
 * stopped inside malloc or the loader may hold their locks, or have left their data half changed,
 * so it must not enter them again.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "frozen.h"

#include <regex.h>
#include <sys/syscall.h>

#define FRAMES_CHECKED 24 /* the innermost ones, in each thread */

/* This matches the functions of the allocators and of the loader, and fork. */
static const char allocator[] =
    "^((__GI_)?(__libc_|_int_|je_|tc_)?((m|c|re|v|sysm)alloc(_.+)?|c?free(_.+)?|(posix_)?memalign|"
    "aligned_alloc|fork)$|_dl_|dlopen)";

static const char no_thread[] =
    "no thread can take a call here: each is running, or stopped inside malloc, the loader or a "
    "caught system call; interrupt, step or continue to another stop";

struct search {
    regex_t pattern;
    unsigned depth;
    bool nameless_suspect; /* The allocator's inner functions may have no symbol. */
    bool found;
};

static bool visit_frame(void *visit, uint64_t pc, uint64_t sp, const char *function)
{
    (void)pc;
    (void)sp;
    struct search *search = visit;
    search->found = *function ? regexec(&search->pattern, function, 0, NULL, 0) == 0
                              : search->nameless_suspect && !search->depth;
    return !search->found && ++search->depth < FRAMES_CHECKED;
}

static bool is_allocating(const struct td_program *program, int32_t thread, bool nameless_suspect)
{
    const struct td_debugger *debugger = program->debugger;
    struct search search = {.nameless_suspect = nameless_suspect};
    if (!debugger->unwind || regcomp(&search.pattern, allocator, REG_EXTENDED | REG_NOSUB) != 0)
        return nameless_suspect;
    td_error_destroy(debugger->unwind(debugger->context, thread, visit_frame, &search));
    regfree(&search.pattern);
    return search.found;
}

/* malloc and fork make these system calls while their data is half changed. */
static bool changes_memory(int64_t system_call)
{
    static const long calls[] = {SYS_mmap,   SYS_mprotect, SYS_munmap, SYS_brk,
                                 SYS_mremap, SYS_madvise,  SYS_clone};
    for (size_t i = 0; i < TD_COUNT(calls); i++)
        if (calls[i] == system_call)
            return true;
    return false;
}

enum fitness {
    UNFIT,
    DOUBTFUL, /* The thread is in the C library, though no frame names the allocator. */
    FIT,
};

/* A thread that cannot be as fit as `least` may be called UNFIT, which spares unwinding it. */
static enum fitness fitness_of(const struct td_program *program, int32_t thread, enum fitness least)
{
    bool selected = thread == program->stop->thread;
    struct td_thread_state state;
    if (!td_frozen_is_possible(program))
        return selected && is_allocating(program, thread, false) ? UNFIT : FIT;
    if (!td_succeeded(td_thread_inspect(thread, &state)))
        return UNFIT;
    if (td_owner_at(program, state.pc) != TD_OWNER_LIBC ||
        (state.system_call >= 0 && !changes_memory(state.system_call)))
        return selected && is_allocating(program, thread, false) ? UNFIT : FIT;
    return least == FIT || (!selected && state.system_call >= 0) ||
                   is_allocating(program, thread, !selected)
               ? UNFIT
               : DOUBTFUL;
}

bool td_thread_can_allocate(const struct td_program *program, int32_t thread)
{
    return fitness_of(program, thread, DOUBTFUL) != UNFIT;
}

struct td_error *td_thread_borrow(const struct td_program *program, int32_t *thread)
{
    *thread = program->stop->thread;
    if (fitness_of(program, *thread, FIT) == FIT)
        return NULL;
    /* The debugger's own call is made on the selected thread or on none. */
    TD_AUTO_FREE int32_t *threads = NULL;
    uint32_t count = 0;
    if (td_frozen_is_possible(program))
        TD_TRY(td_program_threads(program, &threads, &count));
    for (enum fitness least = FIT; least > UNFIT; least--)
        for (uint32_t i = 0; i < count; i++)
            if (fitness_of(program, *thread = threads[i], least) >= least)
                return NULL;
    return td_error_with_message(TD_ERROR_BLOCKED, no_thread);
}

struct td_error *td_thread_any(const struct td_program *program, int32_t *thread)
{
    struct td_thread_state state;
    if (td_succeeded(td_thread_inspect(*thread = program->stop->thread, &state)))
        return NULL;
    TD_AUTO_FREE int32_t *threads = NULL;
    uint32_t count = 0;
    TD_TRY(td_program_threads(program, &threads, &count));
    for (uint32_t i = 0; i < count; i++)
        if (td_succeeded(td_thread_inspect(*thread = threads[i], &state)))
            return NULL;
    return td_error_with_message(TD_ERROR_BLOCKED, no_thread);
}
