/* This file finds the program's threads that are stopped inside the driver, for other_threads.h. */
#include "arithmetic.h"
#include "cleanup.h"
#include "frozen.h"
#include "other_threads.h"

#include <fnmatch.h>
#include <sys/syscall.h>

#define DEEPEST_CALL 200    /* the most frames that are unwound */
#define STACK_SEARCHED 1024 /* in words; the C library's frames are smaller than this */

static bool is_driver(enum td_owner owner)
{
    return owner == TD_OWNER_DRIVER || owner == TD_OWNER_DRIVER_DEBUGGER;
}

/* These are patterns for the names that the driver and the agent give their threads. */
static const char *const background_names[] = {
    "cuda-EvtHandlr\n", "cuda[0-9a-f][0-9a-f][0-9a-f][0-9a-f]???????\n", "texdump\n"};

/* Recognises the driver's and the agent's own threads, as far as is possible without unwinding. */
static bool is_background_thread(const struct td_program *program, int32_t thread)
{
    char name[32];
    int32_t pid = program->stop->pid;
    if (thread == pid || !td_thread_file(pid, thread, "comm", name, sizeof name))
        return thread != pid;
    for (size_t i = 0; i < TD_COUNT(background_names); i++)
        if (!fnmatch(background_names[i], name, 0))
            return true;
#ifdef SYS_epoll_wait
    /* The thread of libcudadebugger has no name, so it is known by the call in which it waits. */
    return program->stop->under_cuda_gdb && td_thread_system_call(pid, thread) == SYS_epoll_wait;
#else
    return false;
#endif
}

/*
 * Unwinding is slow, and most threads can be ruled out without it. One that is in the C library can
 * be inside the driver only if the top of its stack holds an address of the driver's.
 */
static bool may_be_inside(const struct td_program *program, const struct td_thread_state *state)
{
    enum td_owner owner = td_owner_at(program, state->pc);
    if (owner != TD_OWNER_LIBC)
        return is_driver(owner);
    uint64_t words[STACK_SEARCHED];
    size_t count = td_min(td_host_bytes_from(program, state->sp) / sizeof *words, STACK_SEARCHED);
    if (!td_succeeded(td_read(&program->host, state->sp, words, count * sizeof *words)))
        return true;
    while (count--)
        if (is_driver(td_owner_at(program, words[count])))
            return true;
    return false;
}

struct stack_walk {
    const struct td_program *program;
    unsigned depth;
    enum td_owner last;
    bool waits_for_debugger;
    uint64_t pc, sp; /* of the program's frame, if that called the driver */
};

static bool visit_frame(void *visit, uint64_t pc, uint64_t sp, const char *function)
{
    (void)function;
    struct stack_walk *stack_walk = visit;
    enum td_owner owner = td_owner_at(stack_walk->program, pc);
    if (owner == TD_OWNER_PROGRAM && is_driver(stack_walk->last)) {
        stack_walk->pc = pc;
        stack_walk->sp = sp;
    }
    stack_walk->waits_for_debugger |= owner == TD_OWNER_DRIVER_DEBUGGER;
    stack_walk->last = owner;
    return owner != TD_OWNER_PROGRAM && ++stack_walk->depth < DEEPEST_CALL;
}

struct td_error *td_others_add(struct td_other_threads *others, struct td_other_thread other)
{
    struct td_other_thread *items = realloc(others->items, (others->count + 1) * sizeof other);
    if (!items)
        return td_error_no_memory();
    others->items = items;
    items[others->count++] = other;
    return NULL;
}

static struct td_error *examine_thread(struct td_other_threads *others, int32_t thread)
{
    const struct td_program *program = others->program;
    const struct td_debugger *debugger = program->debugger;
    struct td_thread_state state;
    if (!td_succeeded(td_thread_inspect(thread, &state))) {
        /* One thread of the program's settles it. Not all of the driver's have a name. */
        if (!others->some_run && program->stop->others_may_run)
            others->some_run =
                !is_background_thread(program, thread) &&
                !is_driver(td_owner_at(program, td_thread_start_routine(program, thread)));
        return NULL;
    }
    if (!debugger->unwind || !may_be_inside(program, &state) ||
        is_background_thread(program, thread))
        return NULL;
    struct stack_walk stack_walk = {.program = program};
    TD_TRY(debugger->unwind(debugger->context, thread, visit_frame, &stack_walk));
    if (!stack_walk.pc)
        return NULL;
    others->inside++;
    others->waits_for_debugger |= stack_walk.waits_for_debugger;
    /* The unwinder may be wrong, so we check that the stack holds that return address there. */
    uint64_t slot = stack_walk.sp - sizeof(uint64_t);
    if (!state.may_run || stack_walk.waits_for_debugger || !td_region_at(program, stack_walk.pc) ||
        td_peek(&program->host, slot, sizeof slot) != stack_walk.pc)
        return NULL;
    return td_others_add(others, (struct td_other_thread){
                                     .id = thread, .slot = slot, .return_address = stack_walk.pc});
}

struct td_error *td_others_find(struct td_other_threads *others)
{
    const struct td_program *program = others->program;
    if (others->searched)
        return NULL;
    others->searched = true;
    if (!td_frozen_is_possible(program)) {
        others->some_run = program->stop->others_may_run;
        return NULL;
    }
    TD_AUTO_FREE int32_t *threads = NULL;
    uint32_t count = 0;
    TD_TRY(td_program_threads(program, &threads, &count));
    for (uint32_t i = 0; i < count; i++)
        TD_TRY(examine_thread(others, threads[i]));
    return NULL;
}
