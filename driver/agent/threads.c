/*
 * The agent's threads. A driver call that meets a lock cannot be cut off, but on a thread of the
 * agent's own it can be left to finish once the program runs again. Each enum td_way has its kind
 * of thread.
 *
 * TD_WAY_FROZEN is the usual one. Its thread is hidden from the debugger, so it must be gone when
 * the program ends, or gdb would lose the exit. Each command therefore has a new thread. That has
 * to start at any stop, whoever holds the C library's locks, which pthread_create cannot do. So
 * td_prepare makes one real pthread, which exits without the C library's knowledge and leaves its
 * stack and thread-local data behind. td_spawn then makes each command's thread as a bare clone
 * that takes them up.
 *
 * TD_WAY_ALONE uses the resident thread, an ordinary pthread that sleeps for good, and on which gdb
 * makes its own calls.
 *
 * TD_WAY_TOGETHER starts an ordinary pthread for each request, from a thread of the program's.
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

/* These are the flags of pthread_create, and CLONE_PTRACE, by which the thread starts traced. */
#define THREAD_FLAGS                                                                               \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM |            \
     CLONE_SETTLS | CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID | CLONE_PTRACE)
/* This is the usual default for a thread on Linux. */
#define STACK_BYTES ((size_t)8 << 20)
/* The thread's id is looked for among this many words at the start of its struct pthread. */
#define DESCRIPTOR_WORDS 256
#define NAP_NANOSECONDS 50000
/* td_prepare waits for its thread for this many naps, which is at least two seconds. */
#define START_NAPS 40000
/* A request that has been given up gets this long to end. */
#define GRACE_SECONDS 1
/* Linux names a thread's CPU clock by the complement of its id, above this many bits. */
#define CLOCK_TYPE_BITS 3

/* What td_prepare's thread has left behind, for each thread from td_spawn to use. */
static struct {
    pthread_t thread;
    /*
     * This is where the C library keeps the thread's id, which it takes for the owner of a lock.
     * The kernel sets it when a clone starts, and clears it when that ends.
     */
    pid_t *id;
    char *stack;
} leftover;

/*
 * The thread may have been stopped in a sleep, whose remaining time the kernel has noted. Another
 * sleep would overwrite that note, and ppoll does not.
 */
static void nap(void)
{
    int saved_errno = errno;
    syscall(SYS_ppoll, NULL, 0, &(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL, 0);
    errno = saved_errno;
}

/* Gives the id that the C library has for a thread, which is 0 once the thread has ended. */
static pid_t id_of(pthread_t thread)
{
    clockid_t clock = -1;
    pthread_getcpuclockid(thread, &clock);
    return ~(clock >> CLOCK_TYPE_BITS);
}

/* Ends the thread without the C library's clean-up, so its stack and thread-local data stay. */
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

/* The new thread inherits the signal mask, so it takes no signal even as it starts. */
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

/* This is all that td_prepare's thread does: it fills in `leftover`, and exits. */
static void *leave_leftover(void *unused)
{
    pthread_t self = pthread_self();
    pid_t id = id_of(self), *words = (pid_t *)self;
    leftover.stack =
        (char *)((uintptr_t)__builtin_frame_address(0) & ~(uintptr_t)(TD_STACK_ALIGNMENT - 1));
    /*
     * The layout of struct pthread is private, and several words may equal the id. The right one is
     * the word whose change the C library notices.
     */
    for (volatile pid_t *word = words; word < words + DESCRIPTOR_WORDS && !leftover.id; word++)
        if (*word == id) {
            *word = id + 1;
            leftover.id = id_of(self) == id + 1 ? (pid_t *)word : NULL;
            *word = id;
        }
    (void)unused;
    vanish();
}

long td_prepare(void)
{
    leftover.id = NULL;
    if (!create(td_create_vanishing_thread, leave_leftover, &leftover.thread))
        return 0;
    for (int i = 0; i < START_NAPS && id_of(leftover.thread); i++)
        nap();
    texdump_agent.spawned = (uintptr_t)leftover.id;
    return texdump_agent.prepared = leftover.id && !*leftover.id;
}

static int end_at_once(void *unused)
{
    (void)unused;
    return 0;
}

/* This is the C library's other name for clone. ThreadSanitizer would take clone for a fork. */
__typeof__(clone) __clone; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

long td_spawn(void)
{
    int saved_errno = errno;
    int id = __clone(end_at_once, leftover.stack, THREAD_FLAGS, NULL, leftover.id,
                     (void *)leftover.thread, leftover.id);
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

/*
 * Marks the request as over. Returns whether the plugin had left it, in which case the calling
 * function has nowhere to return to.
 */
static bool finish(void)
{
    return atomic_exchange(&td_progress, TD_PROGRESS_IDLE) == TD_PROGRESS_ABANDONED;
}

void td_serve_frozen(void)
{
    answer();
    if (finish())
        vanish();
}

/*
 * SIGINT is accepted during the request, because only that can end gdb's wait, and no other thread
 * is running to take it. The locale and the mask are set each time: the thread may have been
 * stopped at birth, with no locale yet and every signal blocked, and gdb's call ends in a fault.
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

/*
 * This runs on a thread of the program's, which waits for the agent's. A request that has been
 * given up still gets a moment to end, because cuda-gdb would report its errors once it was left.
 */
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
