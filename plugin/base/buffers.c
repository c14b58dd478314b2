#include "buffers.h"

#include "arithmetic.h"
#include "parallel.h"

#include <pthread.h>
#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size)
#define ASAN_UNPOISON_MEMORY_REGION(start, size)
#endif

#define PAGE ((size_t)4 << 10) /* These two are x86-64's page sizes. */
#define HUGE_PAGE ((size_t)2 << 20)
#define GRANULE (16 * PAGE) /* Smaller sizes than a huge page are rounded up to this. */

/* These limits of the cache are a matter of tuning. */
#define CACHE_BYTES ((size_t)160 << 20)
#define CACHE_BUFFERS 12
#define MOST_OVERSIZE 4 /* A buffer is reused for a request up to this many times smaller. */

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct td_buffer cache[CACHE_BUFFERS]; /* the oldest first */
static size_t cached, cached_bytes;

static struct td_buffer remove_cached(size_t index)
{
    struct td_buffer buffer = cache[index];
    memmove(&cache[index], &cache[index + 1], (--cached - index) * sizeof *cache);
    cached_bytes -= buffer.capacity;
    return buffer;
}

/* Takes the tightest fit. A much larger buffer is left for the request that it was made for. */
static bool reuse(size_t size, struct td_buffer *buffer)
{
    pthread_mutex_lock(&lock);
    size_t best = cached;
    for (size_t i = 0; i < cached; i++) {
        bool fits = cache[i].capacity >= size && cache[i].capacity / MOST_OVERSIZE <= size;
        if (fits && (best == cached || cache[i].capacity <= cache[best].capacity))
            best = i;
    }
    bool found = best < cached;
    if (found)
        *buffer = remove_cached(best);
    pthread_mutex_unlock(&lock);
    return found;
}

/*
 * A large buffer is mapped with room to spare and then trimmed, so that it starts on a huge page.
 */
static bool map(size_t size, struct td_buffer *buffer)
{
    size_t slack = size >= HUGE_PAGE ? HUGE_PAGE : 0;
    uint8_t *start =
        mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return false;
    if (slack) {
        size_t head = -(uintptr_t)start % HUGE_PAGE;
        if (head)
            munmap(start, head);
        start += head;
        munmap(start + size, slack - head);
        madvise(start, size, MADV_HUGEPAGE);
    }
    *buffer = (struct td_buffer){start, size, 0};
    return true;
}

static void unmap(struct td_buffer buffer)
{
    ASAN_UNPOISON_MEMORY_REGION(buffer.bytes, buffer.capacity);
    munmap(buffer.bytes, buffer.capacity);
}

struct td_error *td_buffer_acquire(uint64_t size, struct td_buffer *buffer)
{
    size_t unit = size >= HUGE_PAGE ? HUGE_PAGE : GRANULE;
    size_t rounded = td_multiply(td_divide_up(td_max(size, 1), unit), unit);
    if (rounded > PTRDIFF_MAX || !(reuse(rounded, buffer) || map(rounded, buffer)))
        return td_error_no_memory();
    ASAN_POISON_MEMORY_REGION(buffer->bytes, buffer->capacity);
    ASAN_UNPOISON_MEMORY_REGION(buffer->bytes, size);
    return NULL;
}

static void touch_huge_page(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const struct td_buffer *buffer = context;
    size_t end = td_min((index + 1) * HUGE_PAGE, buffer->touched);
    for (size_t at = index * HUGE_PAGE; at < end; at += PAGE)
        buffer->bytes[at] = 0;
}

void td_buffer_touch(struct td_buffer *buffer, size_t size)
{
    if (size <= buffer->touched)
        return;
    buffer->touched = size;
    td_parallel_for(td_divide_up(size, HUGE_PAGE), touch_huge_page, buffer);
}

void td_buffer_release(struct td_buffer *buffer)
{
    if (buffer->capacity > CACHE_BYTES / 2) {
        unmap(*buffer);
    } else if (buffer->bytes) {
        ASAN_POISON_MEMORY_REGION(buffer->bytes, buffer->capacity);
        pthread_mutex_lock(&lock);
        while (cached == TD_COUNT(cache) || cached_bytes + buffer->capacity > CACHE_BYTES)
            unmap(remove_cached(0));
        cache[cached++] = *buffer;
        cached_bytes += buffer->capacity;
        pthread_mutex_unlock(&lock);
    }
    *buffer = (struct td_buffer){0};
}
