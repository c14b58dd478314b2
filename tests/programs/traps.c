/* traps SCENE MODE: stops in ready() in a state that a careless call into the program would harm.
 */
#include "scene.h"

#include <errno.h>
#include <fenv.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define EXPECT(condition) CHECK((condition) ? CUDA_SUCCESS : CUDA_ERROR_ASSERT)

CUtexObject *textures;
volatile unsigned long ticks;
static volatile int finished;

void ready(void);
void afterwards(void);

void ready(void)
{
}

void afterwards(void)
{
}

static void *(*volatile job)(void *);

static void *await_job(void *unused)
{
    while (!job)
        usleep(1000);
    return job(unused);
}

/* The function starts only once this thread has left pthread_create, which blocks all signals. */
static void on_thread(void *(*function)(void *))
{
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, await_job, NULL));
    job = function;
    EXPECT(!pthread_join(thread, NULL));
}

static volatile int payload;
static sigjmp_buf recovery;

static void take_payload(int number, siginfo_t *info, void *context)
{
    (void)context;
    payload = info->si_value.sival_int;
    if (number == SIGSEGV)
        siglongjmp(recovery, 1);
}

static void handle(int number)
{
    sigaction(number, &(struct sigaction){.sa_sigaction = take_payload, .sa_flags = SA_SIGINFO},
              NULL);
}

/* A queued signal, a blocked SIGSEGV with a handler, errno, and unmasked float exceptions. */
static void state(void)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGSEGV);
    sigaddset(&blocked, SIGUSR1);
    handle(SIGSEGV);
    handle(SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &blocked, NULL);
    pthread_sigqueue(pthread_self(), SIGUSR1, (union sigval){.sival_int = 77});
    feenableexcept(FE_INEXACT);
    errno = EDOM;
    ready();
    EXPECT(errno == EDOM && fedisableexcept(FE_INEXACT) == FE_INEXACT);
    pthread_sigmask(SIG_UNBLOCK, &blocked, NULL);
    EXPECT(payload == 77);
    if (!sigsetjmp(recovery, 1))
        raise(SIGSEGV);
}

/* The debugger stops at the signal itself. */
static void at_signal(void)
{
    handle(SIGUSR2);
    pthread_sigqueue(pthread_self(), SIGUSR2, (union sigval){.sival_int = 78});
    EXPECT(payload == 78);
}

static void sleeping(void)
{
    puts("sleeping");
    fflush(stdout);
    EXPECT(nanosleep(&(struct timespec){.tv_sec = 3}, NULL) == 0);
}

/* The stack has a few hundred bytes to spare, with a canary below. */
static void small_stack(void)
{
    static struct {
        char canary[65536];
        char stack[512];
    } memory;
    static const char untouched[sizeof memory.canary];
    static ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = memory.stack, .ss_size = sizeof memory.stack};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, ready, 0);
    swapcontext(&caller, &coroutine);
    EXPECT(!memcmp(memory.canary, untouched, sizeof untouched));
}

static ssize_t stop_in_write(void *cookie, const char *bytes, size_t size)
{
    (void)cookie;
    (void)bytes;
    ready();
    return (ssize_t)size;
}

/* malloc_stats prints with the arena locked. */
static void *lock_malloc(void *unused)
{
    FILE *original = stderr;
    stderr = fopencookie(NULL, "w", (cookie_io_functions_t){.write = stop_in_write});
    setvbuf(stderr, NULL, _IONBF, 0);
    malloc_stats();
    stderr = original;
    return unused;
}

static void in_malloc(void)
{
    on_thread(lock_malloc);
}

static int stop_in_loader(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)info;
    (void)size;
    (void)data;
    ready();
    return 1;
}

static void *lock_loader(void *unused)
{
    dl_iterate_phdr(stop_in_loader, NULL);
    return unused;
}

static void in_loader(void)
{
    on_thread(lock_loader);
}

static void *query(void *context)
{
    CUDA_RESOURCE_DESC resource;
    CHECK(cuCtxSetCurrent(context));
    ready();
    CHECK(cuTexObjectGetResourceDesc(&resource, textures[0]));
    return NULL;
}

/* For a test to stop further on, inside the driver. */
static void in_driver(void)
{
    CUcontext context;
    pthread_t thread;
    CHECK(cuCtxGetCurrent(&context));
    EXPECT(!pthread_create(&thread, NULL, query, context) && !pthread_join(thread, NULL));
}

static void *pass_ready_with_a_cancel_pending(void *reached)
{
    pthread_cancel(pthread_self());
    ready();
    *(int *)reached = 1;
    pthread_testcancel();
    return NULL;
}

static void cancelled(void)
{
    pthread_t thread;
    int reached = 0;
    void *result = NULL;
    EXPECT(!pthread_create(&thread, NULL, pass_ready_with_a_cancel_pending, &reached));
    EXPECT(!pthread_join(thread, &result) && result == PTHREAD_CANCELED && reached);
}

static void forking(void)
{
    int status = 1;
    ready();
    pid_t child = fork();
    if (!child)
        _exit(0);
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

static void repeating(void)
{
    handle(SIGUSR2);
    for (int round = 0; round < 20; round++)
        ready();
}

static void *tick(void *unused)
{
    for (; !finished; usleep(200))
        ticks++;
    return unused;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"state", state},       {"signal", at_signal}, {"sleeping", sleeping},
                 {"stack", small_stack}, {"malloc", in_malloc}, {"loader", in_loader},
                 {"driver", in_driver},  {"fork", forking},     {"repeat", repeating},
                 {"cancel", cancelled}};
    EXPECT(argc == 3);
    mallopt(M_ARENA_MAX, 1);
    use_primary_context(0);
    struct scene scene = scene_load(argv[1]);
    textures = scene.textures;
    pthread_t ticker;
    EXPECT(!pthread_create(&ticker, NULL, tick, NULL));
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++)
        if (!strcmp(modes[i].name, argv[2]))
            modes[i].run();
    afterwards();
    finished = 1;
    EXPECT(!pthread_join(ticker, NULL) && !scene_verify(&scene));
    puts("OK");
    return 0;
}
