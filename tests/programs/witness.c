/*
 * witness ENDING [ARGS...]: prints all that it inherited, then steps a 64x1 float texture, whose
 * texel x holds 100 * step + x. ENDING is exit=N, raise=N, or crash or crash-at-exit (of a second
 * thread, then of the first), after three steps and a copy of its input; steps=N; or serve, which
 * steps until its input ends and reports SIGUSR1.
 */
#include "scene.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    WIDTH = 64
};

CUtexObject tex;
static CUdeviceptr memory;

void stepped(int step);

void stepped(int step)
{
    (void)step;
}

static void print_inheritance(char **argv)
{
    for (; *argv; argv++)
        printf("argument [%s]\n", *argv);
    for (char **variable = environ; *variable; variable++)
        printf("variable [%s]\n", *variable);
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    for (int number = 1; number < 32; number++) {
        struct sigaction action;
        sigaction(number, NULL, &action);
        printf("signal %d: %d %d\n", number, action.sa_handler == SIG_IGN,
               sigismember(&blocked, number));
    }
    for (int descriptor = 0; descriptor < 256; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            printf("descriptor %d\n", descriptor);
    fputs("witness: on standard error\n", stderr);
}

static void create_texture(void)
{
    use_primary_context(0);
    CHECK(cuMemAlloc(&memory, WIDTH * sizeof(float)));
    CUDA_RESOURCE_DESC resource = {
        .resType = CU_RESOURCE_TYPE_LINEAR,
        .res.linear = {memory, CU_AD_FORMAT_FLOAT, 1, WIDTH * sizeof(float)},
    };
    CHECK(cuTexObjectCreate(&tex, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
}

static void advance(int step)
{
    float values[WIDTH];
    for (int x = 0; x < WIDTH; x++)
        values[x] = (float)(100 * step + x);
    CHECK(cuMemcpyHtoD(memory, values, sizeof values));
    CHECK(cuCtxSynchronize());
    stepped(step);
}

static void report_signal(int number)
{
    (void)number;
    if (write(STDOUT_FILENO, "signalled\n", 10) < 0)
        _exit(1);
}

static void serve(void)
{
    prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
    signal(SIGUSR1, report_signal);
    advance(7);
    puts("waiting");
    fflush(stdout);
    while (poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, 200) <= 0)
        advance(7);
}

static void *crash(void *unused)
{
    static const int read_only = 1;
    *(volatile int *)&read_only = 0;
    return unused;
}

static void crash_twice(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, crash, NULL) == 0 && pthread_join(thread, NULL) == 0)
        puts("joined");
    crash(NULL);
}

static int number_after(const char *prefix, const char *text, int otherwise)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) ? otherwise : (int)strtol(text + length, NULL, 10);
}

int main(int argc, char **argv)
{
    const char *ending = argc > 1 ? argv[1] : "";
    print_inheritance(argv);
    create_texture();
    if (strcmp(ending, "serve") == 0)
        serve();
    else
        for (int step = 0; step < number_after("steps=", ending, 3); step++)
            advance(step);
    for (int byte; (byte = getchar()) != EOF;)
        putchar(byte);
    puts("OK");
    fflush(stdout);
    if (strcmp(ending, "crash") == 0)
        crash_twice();
    if (strcmp(ending, "crash-at-exit") == 0)
        atexit(crash_twice);
    raise(number_after("raise=", ending, 0));
    return number_after("exit=", ending, 0);
}
