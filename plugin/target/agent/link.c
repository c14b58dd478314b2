/*
 * This file gets requests served on a thread of the agent's, with the program's threads out of the
 * way.
 */
#include "link.h"

#include "clock.h"

#include <sched.h>
#include <string.h>

/*
 * The threads that are inside the driver get this long to finish. Most driver calls end well within
 * it, and the rest are waiting for the GPU.
 */
#define FINISH_SECONDS 0.01

static struct td_error *reread_agent(struct td_link *link)
{
    return td_read(&link->program->host, link->address, &link->agent, sizeof link->agent);
}

static struct td_error *no_thread(void)
{
    return td_error_create(TD_ERROR_SYSTEM, "the program cannot start a thread for texdump");
}

/* Runs one of the agent's two functions that call pthread_create, and so need malloc's locks. */
static struct td_error *create_thread(struct td_link *link, uint64_t function)
{
    struct td_call call = {.function = function};
    TD_TRY(td_thread_borrow(link->program, &call.thread));
    TD_TRY(td_link_call(link, &call, link->agent.stack));
    return call.result ? reread_agent(link) : no_thread();
}

/* Starts the thread for TD_WAY_FROZEN, which we trace and the debugger never sees. */
static struct td_error *spawn(struct td_link *link)
{
    if (!link->agent.prepared)
        TD_TRY(create_thread(link, link->agent.prepare));
    struct td_call call = {.function = link->agent.spawn, .timeout = link->options->timeout};
    struct td_frozen frozen = {.program = link->program,
                               .call = &call,
                               .stack = link->agent.stack,
                               .lock_wait = TD_LOCK_SECONDS,
                               .keeps_child = true};
    TD_TRY(td_thread_any(link->program, &call.thread));
    struct td_error *error = td_frozen_call(&frozen);
    /* In a container, the program has other numbers for its threads than the debugger has. */
    int32_t thread = frozen.child || error ? frozen.child : (int32_t)call.result;
    if (thread && td_thread_adopt(thread))
        link->spawned = thread;
    return error || link->spawned ? error : no_thread();
}

static uint32_t word_at(const struct td_link *link, uint64_t address)
{
    return address ? td_peek(&link->program->host, address, sizeof(uint32_t)) : 0;
}

static struct td_error *set_progress(const struct td_link *link, uint32_t value)
{
    return td_write(&link->program->host, link->agent.progress, &value, sizeof value);
}

/* Whether an earlier call was left unfinished, or an earlier command's thread still exists. */
static bool is_in_use(const struct td_link *link)
{
    return word_at(link, link->agent.progress) == TD_PROGRESS_ABANDONED ||
           (!link->spawned && word_at(link, link->agent.spawned));
}

/*
 * A call that was left unfinished has the mailbox until it ends. Its thread may be stopped, and
 * then needs us to run it.
 */
static struct td_error *await_left_call(struct td_link *link)
{
    struct td_other_threads *others = &link->others;
    char name[32];
    if (!is_in_use(link))
        return NULL;
    TD_TRY(reread_agent(link));
    int32_t thread = link->agent.serving;
    bool stopped = td_succeeded(td_thread_inspect(thread, &(struct td_thread_state){0})) &&
                   td_thread_file(link->program->stop->pid, thread, "comm", name, sizeof name) &&
                   !strcmp(name, "texdump\n");
    if (stopped)
        TD_TRY(td_others_add(others, (struct td_other_thread){.id = thread}));
    td_others_resume(others);
    for (double deadline = td_now() + td_link_lock_wait(link);
         is_in_use(link) && td_now() < deadline; sched_yield())
        td_others_poll(others);
    td_others_stop(others);
    others->count -= stopped;
    if (!is_in_use(link))
        return NULL;
    return td_error_create(TD_ERROR_BLOCKED,
                           "an earlier call of texdump's is still inside the CUDA driver, and ends "
                           "when the program runs; step or continue to another stop, and try "
                           "again");
}

/*
 * Once it is detached, the spawned thread ends at once, unless it was left in a call. We wait for
 * that, because gdb loses the exit of a program that still has the thread.
 */
void td_link_close(struct td_link *link)
{
    if (!link->spawned)
        return;
    td_thread_detach(link->spawned);
    link->spawned = 0;
    for (double deadline = td_now() + TD_SHARED_LOCK_SECONDS;
         word_at(link, link->agent.progress) != TD_PROGRESS_ABANDONED && is_in_use(link) &&
         td_now() < deadline;)
        sched_yield();
}

/*
 * This is the mailbox's `run`. It has the agent answer the request that has been written there. The
 * call lands in the program, in one of the td_serve functions of driver/agent/threads.c. From
 * there, td_answer in driver/agent/agent.c picks the operation's function from its table.
 */
static struct td_error *serve(void *context, double timeout)
{
    struct td_link *link = context;
    const int32_t threads[] = {link->spawned, link->agent.resident,
                               link->program->stop->thread}; /* by enum td_way */
    struct td_call call = {.thread = threads[link->way],
                           .function = link->agent.serve[link->way],
                           .timeout = timeout,
                           .moves_gpu = link->moves_gpu,
                           .may_stay = link->way != TD_WAY_TOGETHER};
    if (link->moves_gpu)
        call.given_up = link->agent.mailbox + offsetof(struct td_request, given_up);
    struct td_frozen frozen = td_link_frozen(link, &call, 0);
    TD_TRY(set_progress(link, TD_PROGRESS_RUNNING));
    struct td_error *error = link->way == TD_WAY_FROZEN ? td_frozen_call(&frozen)
                                                        : td_link_call_by_debugger(link, &call);
    if (error && error->code == TD_ERROR_BLOCKED && link->way != TD_WAY_FROZEN &&
        word_at(link, link->agent.progress) == TD_PROGRESS_RUNNING)
        td_error_destroy(set_progress(link, TD_PROGRESS_ABANDONED));
    if (error && word_at(link, link->agent.progress) == TD_PROGRESS_ABANDONED)
        td_link_close(link);
    return error;
}

static void let_others_finish(struct td_other_threads *others)
{
    td_others_resume(others);
    for (double deadline = td_now() + FINISH_SECONDS;
         td_others_poll(others) && td_now() < deadline;)
        sched_yield();
    td_others_stop(others);
}

struct td_error *td_link_connect(struct td_link *link, enum td_way way, bool moves_gpu)
{
    TD_TRY(td_others_find(&link->others));
    if (link->others.waits_for_debugger && way != TD_WAY_TOGETHER)
        return td_error_create(TD_ERROR_BLOCKED,
                               "a stopped thread is inside the CUDA driver, where it waits for "
                               "cuda-gdb to resume the program; continue to another stop, and try "
                               "again");
    /* Under cuda-gdb, the other threads might only get as far as that same wait. */
    if (!link->others_have_run && !link->program->stop->under_cuda_gdb)
        let_others_finish(&link->others);
    link->others_have_run = true;
    link->way = way;
    link->moves_gpu = moves_gpu;
    TD_TRY(td_link_load(link));
    TD_TRY(await_left_call(link));
    if (way == TD_WAY_FROZEN && !link->spawned)
        TD_TRY(spawn(link));
    if (way == TD_WAY_ALONE && !link->agent.resident)
        TD_TRY(create_thread(link, link->agent.start_resident));
    if (way == TD_WAY_TOGETHER) {
        td_link_close(link);
        if (!td_thread_can_allocate(link->program, link->program->stop->thread))
            return td_error_create(TD_ERROR_BLOCKED,
                                   "the selected thread is inside malloc, the loader or a caught "
                                   "system call; step or continue to another stop");
    }
    link->mailbox = (struct td_mailbox){link->program->host, link->agent.mailbox, serve, link,
                                        link->options->timeout};
    return NULL;
}

struct td_error *td_link_send(struct td_link *link, struct td_request *request)
{
    request->others_run = link->others.some_run || link->others.inside;
    struct td_error *error = td_mailbox_send(&link->mailbox, request);
    /* Every thread has run, so their stacks are not as they were. */
    if (link->way == TD_WAY_TOGETHER) {
        link->others.searched = link->others.waits_for_debugger = false;
        link->others.count = link->others.inside = 0;
    }
    return error;
}

struct td_error *td_link_current(struct td_link *link, int32_t thread, uint64_t *context)
{
    struct td_call call = {.thread = thread, .function = link->agent.current};
    *context = 0;
    if (!td_thread_can_allocate(link->program, thread))
        return NULL;
    TD_TRY(td_link_call(link, &call, link->agent.stack));
    *context = call.result;
    return NULL;
}
