/*
 * What the busy programs share: SCENE THREADS. Each thread counts its rounds in the file "pulse",
 * where support/soak.py also asks the program to end. A new thread then checks the scene.
 */
#ifndef PULSE_H
#define PULSE_H

#include "scene.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define EXPECT(condition) CHECK((condition) ? CUDA_SUCCESS : CUDA_ERROR_ASSERT)
#define MOST_THREADS 16

struct pulse {
    uint64_t pid, quit, rounds[MOST_THREADS];
};

CUtexObject *textures;
static volatile struct pulse *pulse;
static struct scene known;
static CUcontext primary;

static void do_round(int thread, uint64_t round);

__attribute__((noinline)) static void round_done(volatile uint64_t *rounds)
{
    *rounds = *rounds + 1;
}

static void *work(void *number)
{
    volatile uint64_t *rounds = &pulse->rounds[(intptr_t)number];
    CHECK(cuCtxSetCurrent(primary));
    while (!pulse->quit) {
        do_round((int)(intptr_t)number, *rounds);
        round_done(rounds);
    }
    sigset_t blocked;
    EXPECT(!pthread_sigmask(SIG_BLOCK, NULL, &blocked) && !sigismember(&blocked, SIGALRM));
    return NULL;
}

static void *check_known(void *unused)
{
    CHECK(cuCtxSetCurrent(primary));
    do_round(MOST_THREADS - 1, 0);
    EXPECT(!scene_verify(&known));
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t threads[MOST_THREADS];
    intptr_t count = argc == 3 ? atoi(argv[2]) : 0;
    EXPECT(count > 0 && count < MOST_THREADS);
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pulse = (struct pulse *)mmap(NULL, sizeof *pulse, PROT_READ | PROT_WRITE, MAP_SHARED,
                                 open("pulse", O_RDWR), 0);
    EXPECT(pulse != MAP_FAILED);
    pulse->pid = getpid();
    primary = use_primary_context(0);
    known = scene_load(argv[1]);
    textures = known.textures;
    for (intptr_t i = 1; i < count; i++)
        EXPECT(!pthread_create(&threads[i], NULL, work, (void *)i));
    work(NULL);
    for (intptr_t i = 1; i < count; i++)
        EXPECT(!pthread_join(threads[i], NULL));
    EXPECT(!pthread_create(threads, NULL, check_known, NULL) && !pthread_join(threads[0], NULL));
    puts("OK");
    return 0;
}

#endif
