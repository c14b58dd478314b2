/*
 * The agent's threads. A driver call that meets a lock cannot be cut off, but on a thread of our
 * own it can be left to finish once the program runs again.
 *
 * The usual one is hidden from the debugger, so it must be gone when the program ends: gdb would
 * lose the exit. And it must start at any stop, whoever holds the C library's locks. So one real
 * pthread is made to leave its stack and thread-local data behind, and each command's thread is a
 * bare clone that takes them up.
 *
 * Functions that run on a thread of the program's keep errno, and avoid cancellation points.
 */
#include "agent.h"
#include "clock.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define THREAD_FLAGS                                                                               \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |            \
     CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID | CLONE_PTRACE)
#define STACK_BYTES ((size_t)8 << 20)
#define DESCRIPTOR_WORDS 256 /* of struct pthread, among which is the thread's id */
#define START_NAPS 40000
#define GRACE_SECONDS 1

static struct {
    pthread_t thread;
    pid_t *id; /* which the C library takes for the owner of a lock, and the kernel clears */
    char *stack;
} legacy;

/* Unlike a sleep, ppoll leaves alone the kernel's note of the thread's interrupted one. */
static void nap(void)
{
    int saved_errno = errno;
    syscall(SYS_ppoll, NULL, 0, &(struct timespec){.tv_nsec = 50000}, NULL, 0);
    errno = saved_errno;
}

static pid_t id_of(pthread_t thread)
{
    clockid_t clock = -1;
    pthread_getcpuclockid(thread, &clock);
    return ~(clock >> 3); /* how Linux names a thread's clock */
}

static _Noreturn void vanish(void)
{
    for (;;)
        syscall(SYS_exit, 0);
}

static _Noreturn void rest(void)
{
    for (;;)
        pause();
}

/* A child of a fork has none of the threads, and may give their stacks to its own. */
static void forget_threads(void)
{
    texdump_agent.prepared = texdump_agent.resident = 0;
    texdump_agent.spawned = 0;
    td_progress = TD_PROGRESS_IDLE;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_threads);
}

/* The kernel removes the program's handler for a fault that arrives blocked. */
static sigset_t all_but_faults(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    sigset_t signals;
    sigfillset(&signals);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&signals, faults[i]);
    return signals;
}

static bool create(td_thread_creator *creator, void *(*function)(void *), pthread_t *thread)
{
    int saved_errno = errno;
    sigset_t blocked = all_but_faults(), before;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    bool created = creator(thread, &attributes, function, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved_errno;
    return created;
}

static void *bequeath(void *unused)
{
    pthread_t self = pthread_self();
    pid_t id = id_of(self), *words = (pid_t *)self;
    legacy.stack = (char *)((uintptr_t)__builtin_frame_address(0) & ~(uintptr_t)15);
    /* The word that holds the id is the one whose change the library notices. */
    for (volatile pid_t *word = words; word < words + DESCRIPTOR_WORDS && !legacy.id; word++)
        if (*word == id) {
            *word = id + 1;
            legacy.id = id_of(self) == id + 1 ? (pid_t *)word : NULL;
            *word = id;
        }
    (void)unused;
    vanish();
}

long td_prepare(void)
{
    legacy.id = NULL;
    if (!create(td_create_vanishing_thread, bequeath, &legacy.thread))
        return 0;
    for (int i = 0; i < START_NAPS && id_of(legacy.thread); i++)
        nap();
    texdump_agent.spawned = (uintptr_t)legacy.id;
    return texdump_agent.prepared = legacy.id && !*legacy.id;
}

static int end_at_once(void *unused)
{
    (void)unused;
    return 0;
}

/* The C library's other name for clone, which ThreadSanitizer would take for a fork. */
__typeof__(clone) __clone; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

long td_spawn(void)
{
    int saved_errno = errno;
    int id = __clone(end_at_once, legacy.stack, THREAD_FLAGS, NULL, legacy.id,
                     (void *)legacy.thread, legacy.id);
    errno = saved_errno;
    return id > 0 ? id : 0;
}

static void *reside(void *unused)
{
    (void)unused;
    rest();
}

long td_start_resident(void)
{
    pthread_t thread;
    return texdump_agent.resident = create(pthread_create, reside, &thread) ? id_of(thread) : 0;
}

static void answer(void)
{
    prctl(PR_SET_NAME, "texdump");
    texdump_agent.serving = id_of(pthread_self());
    td_hide_from_sanitizers(true);
    td_answer();
    td_hide_from_sanitizers(false);
}

/* Returns whether the call has been left, in which case it has nowhere to return to. */
static bool finish(void)
{
    return atomic_exchange(&td_progress, TD_PROGRESS_IDLE) == TD_PROGRESS_LEFT;
}

void td_serve_frozen(void)
{
    answer();
    if (finish())
        vanish();
}

/*
 * Only SIGINT can end gdb's wait, and no other thread is running to take it. The thread may have
 * been stopped at birth, with no locale yet and every signal blocked; and gdb's call ends in a
 * fault.
 */
void td_serve_alone(void)
{
    sigset_t resting = all_but_faults(), serving = resting;
    sigdelset(&serving, SIGINT);
    uselocale(LC_GLOBAL_LOCALE);
    pthread_sigmask(SIG_SETMASK, &serving, NULL);
    answer();
    pthread_sigmask(SIG_SETMASK, &resting, NULL);
    if (finish())
        rest();
}

static void *answer_once(void *unused)
{
    answer();
    finish();
    return unused;
}

/* A request that is given up may still end: cuda-gdb would report its errors once it was left. */
void td_serve_together(void)
{
    pthread_t thread;
    const volatile struct td_request *request = td_pointer(texdump_agent.mailbox);
    if (!create(pthread_create, answer_once, &thread)) {
        finish();
        return;
    }
    for (double deadline = INFINITY; pthread_tryjoin_np(thread, NULL) == EBUSY; nap()) {
        if (request->given_up && isinf(deadline))
            deadline = td_now() + GRACE_SECONDS;
        if (td_now() > deadline) {
            pthread_detach(thread);
            return;
        }
    }
}
