/* Finds the threads that are inside the driver. */
#include "arithmetic.h"
#include "cleanup.h"
#include "company.h"
#include "frozen.h"

#include <fnmatch.h>
#include <sys/syscall.h>

#define DEEPEST_CALL 200
#define STACK_SEARCHED 1024 /* words: the C library's frames are smaller */

static bool is_driver(enum td_owner owner)
{
    return owner == TD_OWNER_DRIVER || owner == TD_OWNER_DRIVER_DEBUGGER;
}

/* The driver's and the agent's own threads, as far as they can be told without unwinding. */
static bool is_servant(const struct td_program *program, int32_t thread)
{
    char name[32];
    int32_t pid = program->stop->pid;
    if (thread == pid || !td_thread_file(pid, thread, "comm", name, sizeof name))
        return thread != pid;
    if (!strcmp(name, "cuda-EvtHandlr\n") || !strcmp(name, "texdump\n") ||
        !fnmatch("cuda[0-9a-f][0-9a-f][0-9a-f][0-9a-f]???????\n", name, 0))
        return true;
#ifdef SYS_epoll_wait
    /* libcudadebugger's has no name. */
    return program->stop->under_cuda_gdb && td_thread_system_call(pid, thread) == SYS_epoll_wait;
#else
    return false;
#endif
}

/* Unwinding is slow, and most threads can be ruled out without it. */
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

struct climb {
    const struct td_program *program;
    unsigned depth;
    enum td_owner last;
    bool parked;
    uint64_t pc, sp; /* of the program's frame, if that called the driver */
};

static bool visit_frame(void *visit, uint64_t pc, uint64_t sp, const char *function)
{
    (void)function;
    struct climb *climb = visit;
    enum td_owner owner = td_owner_at(climb->program, pc);
    if (owner == TD_OWNER_PROGRAM && is_driver(climb->last)) {
        climb->pc = pc;
        climb->sp = sp;
    }
    climb->parked |= owner == TD_OWNER_DRIVER_DEBUGGER;
    climb->last = owner;
    return owner != TD_OWNER_PROGRAM && ++climb->depth < DEEPEST_CALL;
}

struct td_error *td_company_add(struct td_company *company, struct td_guest guest)
{
    struct td_guest *guests = realloc(company->guests, (company->count + 1) * sizeof guest);
    if (!guests)
        return td_error_no_memory();
    company->guests = guests;
    guests[company->count++] = guest;
    return NULL;
}

static struct td_error *survey_thread(struct td_company *company, int32_t thread)
{
    const struct td_program *program = company->program;
    const struct td_debugger *debugger = program->debugger;
    struct td_thread_state state;
    if (!td_succeeded(td_thread_inspect(thread, &state))) {
        company->others_run |= program->stop->others_may_run && !is_servant(program, thread);
        return NULL;
    }
    if (!debugger->unwind || !may_be_inside(program, &state) || is_servant(program, thread))
        return NULL;
    struct climb climb = {.program = program};
    TD_TRY(debugger->unwind(debugger->context, thread, visit_frame, &climb));
    if (!climb.pc)
        return NULL;
    company->inside++;
    company->parked |= climb.parked;
    /* The unwinder may be wrong, so its answer has to be a return address, in its place. */
    uint64_t slot = climb.sp - sizeof(uint64_t);
    if (!state.may_run || climb.parked || !td_region_at(program, climb.pc) ||
        td_peek(&program->host, slot, sizeof slot) != climb.pc)
        return NULL;
    return td_company_add(
        company, (struct td_guest){.id = thread, .slot = slot, .return_address = climb.pc});
}

struct td_error *td_company_survey(struct td_company *company)
{
    const struct td_program *program = company->program;
    if (company->surveyed)
        return NULL;
    company->surveyed = true;
    if (!td_frozen_serves(program)) {
        company->others_run = program->stop->others_may_run;
        return NULL;
    }
    TD_AUTO_FREE int32_t *threads = NULL;
    uint32_t count = 0;
    TD_TRY(td_program_threads(program, &threads, &count));
    for (uint32_t i = 0; i < count; i++)
        TD_TRY(survey_thread(company, threads[i]));
    return NULL;
}
