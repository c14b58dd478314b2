/*
 * The recorder's own copying and locking. ThreadSanitizer watches the C library's memcpy, but
 * cannot see this lock, so it would report the journal as a race in the program. exports.map keeps
 * this memcpy and memset from replacing the program's.
 */
#include "recorder.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

static atomic_flag held = ATOMIC_FLAG_INIT;

/*
 * The compiler calls memcpy and memset to copy and clear structs. `volatile` keeps it from turning
 * these two loops into such calls as well.
 */
void *memcpy(void *restrict dest, const void *restrict src, size_t n)
{
    for (size_t i = 0; i < n; i++)
        ((volatile char *)dest)[i] = ((const char *)src)[i];
    return dest;
}

void *memset(void *s, int c, size_t n)
{
    for (size_t i = 0; i < n; i++)
        ((volatile char *)s)[i] = (char)c;
    return s;
}

void td_lock(void)
{
    while (atomic_flag_test_and_set_explicit(&held, memory_order_acquire))
        sched_yield();
}

void td_unlock(void)
{
    atomic_flag_clear_explicit(&held, memory_order_release);
}
