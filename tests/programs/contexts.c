/*
 * contexts FIRST SECOND: holds one scene in device 0's primary context, and another in a context
 * on the last device that only a second thread has current. Stops in ready() with the first
 * current, then with none, and then with the second after its thread has destroyed it.
 */
#include "scene.h"

#include <pthread.h>
#include <stdio.h>

CUcontext first, second;
static pthread_barrier_t barrier;
static int wrong;

void ready(void);

void ready(void)
{
}

static void *hold_second(void *path)
{
    int devices = 0;
    CHECK(cuDeviceGetCount(&devices));
    second = use_new_context(devices - 1);
    struct scene scene = scene_load(path);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    wrong = scene_verify(&scene);
    CHECK(cuCtxDestroy(second));
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    CUcontext current = NULL;
    first = use_primary_context(0);
    pthread_barrier_init(&barrier, NULL, 2);
    if (argc != 3 || pthread_create(&thread, NULL, hold_second, argv[2]))
        return 2;
    struct scene scene = scene_load(argv[1]);
    pthread_barrier_wait(&barrier);
    ready();
    CHECK(cuCtxSetCurrent(NULL));
    ready();
    CHECK(cuCtxGetCurrent(&current));
    CHECK(cuCtxSetCurrent(second));
    pthread_barrier_wait(&barrier);
    pthread_join(thread, NULL);
    ready();
    CHECK(cuCtxSetCurrent(first));
    if (current || wrong || scene_verify(&scene))
        return 1;
    puts("OK");
    return 0;
}
