/* The records of devices and contexts, and of each thread's stack of contexts. */
#include "records.h"

#include <pthread.h>

/* These two are all that leads to the records from the library's own data. */
static void *volatile devices[MAX_DEVICES];
static void *volatile newest_context;
static pthread_key_t stack_key;

void record_devices(int count)
{
    log_event("starts");
    pthread_key_create(&stack_key, free);
    for (int i = 0; i < count; i++) {
        CUuuid uuid;
        cuDeviceGetUuid_v2(&uuid, i);
        devices[i] = new_record(DEVICE);
        put_bytes(devices[i], DEVICE_UUID, &uuid);
        PUT(devices[i], DEVICE_MAJOR, architecture() / 10);
        PUT(devices[i], DEVICE_MINOR, architecture() % 10);
    }
}

void read_attribute(CUdevice device, CUdevice_attribute attribute, int *value)
{
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *value = (int)get(devices[device], DEVICE_MAJOR);
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *value = (int)get(devices[device], DEVICE_MINOR);
}

void record_context(CUcontext context)
{
    if (!get(context, CONTEXT_DEVICE)) {
        PUT(context, CONTEXT_DEVICE, devices[context->device]);
        PUT(context, CONTEXT_OLDER, newest_context);
        if (newest_context)
            PUT(newest_context, CONTEXT_NEWER, context);
        newest_context = context;
    }
    void *child = new_record(CHILD);
    PUT(child, CONTEXT_IN_CHILD, context);
    PUT(context, CONTEXT_CHILD, child);
    PUT(context, CONTEXT_TABLE, new_table());
    PUT(context, CONTEXT_TREE, tree_record());
    add_stream(context, new_record(STREAM));
}

/* As with the real driver, a primary context stays on the list, but loses what hangs on it. */
void forget_context(CUcontext context, bool is_primary)
{
    static const enum field owned[] = {CONTEXT_CHILD,         CONTEXT_TABLE,  CONTEXT_NEWEST_GREEN,
                                       CONTEXT_NEWEST_MODULE, TEXTURE_NEWEST, SURFACE_NEWEST};
    if (misleads("dead_contexts"))
        return;
    for (size_t i = 0; i < sizeof owned / sizeof *owned; i++)
        PUT(context, owned[i], 0);
    if (is_primary)
        return;
    void *newer = follow(context, CONTEXT_NEWER), *older = follow(context, CONTEXT_OLDER);
    if (older)
        PUT(older, CONTEXT_NEWER, newer);
    if (newer)
        PUT(newer, CONTEXT_OLDER, older);
    else
        newest_context = older;
}

void record_stack(CUcontext *stack, int depth)
{
    if (!pthread_getspecific(stack_key))
        pthread_setspecific(stack_key, new_record(THREAD));
    PUT(pthread_getspecific(stack_key), THREAD_STACK, stack);
    PUT(pthread_getspecific(stack_key), THREAD_DEPTH, depth);
}
