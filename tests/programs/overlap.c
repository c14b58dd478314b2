/*
 * overlap: on the stand-in, a second thread launches while the first one's launch is under way. In
 * one round the first launch returns first, and in another last. The four kernels fill a buffer
 * each, with 1 to 4 in the order of their launches. A thread clears its buffer as soon as its
 * launch has returned, and only then does the other launch return.
 */
#include "launching.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

static const char ptx[] = PTX_HEAD KERNEL_OF_3("copy_own");
static CUcontext context;
static CUfunction kernel;
static sem_t may_start[2], may_return[2];
static int returns_first;
static _Thread_local int own;

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore))
        continue;
}

static void in_launch(void)
{
    sem_post(own ? &may_return[returns_first] : &may_start[1]);
    await(&may_return[own]);
}

static void *work(void *is_second)
{
    unsigned char seen[64];
    size_t size = sizeof seen;
    CUdeviceptr to, from;
    own = is_second != NULL;
    int value = 1 + own + 2 * returns_first;
    await(&may_start[own]);
    CHECK(cuCtxSetCurrent(context));
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(cuMemAlloc(&to, size));
    CHECK(cuMemAlloc(&from, size));
    CHECK(cuMemsetD8(from, value, size));
    LAUNCH(kernel, stream, &to, &from, &size);
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuMemcpyDtoH(seen, to, size));
    CHECK(cuMemsetD8(to, 0, size));
    if (seen[0] != value)
        exit(1);
    if (own == returns_first)
        sem_post(&may_return[!own]);
    return NULL;
}

int main(void)
{
    context = use_primary_context(0);
    kernel = load_kernel(ptx, "copy_own");
    *(void (**)(void))dlsym(RTLD_DEFAULT, "standin_in_launch") = in_launch;
    for (int i = 0; i < 2; i++)
        if (sem_init(&may_start[i], 0, 0) || sem_init(&may_return[i], 0, 0))
            return 1;
    for (returns_first = 0; returns_first < 2; returns_first++) {
        pthread_t second;
        if (pthread_create(&second, NULL, work, &may_start[1]))
            return 1;
        sem_post(&may_start[0]);
        work(NULL);
        pthread_join(second, NULL);
    }
    return puts("OK") < 0;
}
