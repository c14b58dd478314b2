#include "lock_guard.h"

#include "arithmetic.h"
#include "clock.h"

#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum kind {
    MUTEX,
    READER,
    WRITER
};

struct hold {
    void *lock;
    enum kind kind;
    bool skipped; /* the stopped thread's own, so neither taken nor to be released */
};

static struct {
    struct td_request *request;
    jmp_buf *escape;
    bool only_reads;
    pthread_t thread;
    int thread_id;
    struct hold holds[64];
    size_t count;
} guard;

static bool is_guarded(void)
{
    return guard.request && pthread_equal(guard.thread, pthread_self());
}

static int owner_of(void *lock, enum kind kind)
{
    return kind == MUTEX ? ((pthread_mutex_t *)lock)->__data.__owner
                         : ((pthread_rwlock_t *)lock)->__data.__cur_writer;
}

static int try_lock(void *lock, enum kind kind)
{
    if (kind == MUTEX)
        return pthread_mutex_trylock(lock);
    return kind == READER ? pthread_rwlock_tryrdlock(lock) : pthread_rwlock_trywrlock(lock);
}

static int unlock(void *lock, enum kind kind)
{
    return kind == MUTEX ? pthread_mutex_unlock(lock) : pthread_rwlock_unlock(lock);
}

static struct hold *find_hold(const void *lock)
{
    for (size_t i = guard.count; i--;)
        if (guard.holds[i].lock == lock)
            return &guard.holds[i];
    return NULL;
}

static int note(void *lock, enum kind kind, bool skipped)
{
    if (guard.count < TD_COUNT(guard.holds))
        guard.holds[guard.count++] = (struct hold){lock, kind, skipped};
    return 0;
}

static _Noreturn void back_out(int owner)
{
    guard.request->lock_owner = owner;
    longjmp(*guard.escape, 1);
}

static int acquire(void *lock, enum kind kind)
{
    const struct hold *earlier = find_hold(lock);
    if (owner_of(lock, kind) == guard.thread_id && (!earlier || earlier->skipped)) {
        if (!guard.only_reads)
            back_out(guard.thread_id);
        return note(lock, kind, true);
    }
    for (double start = td_now(); try_lock(lock, kind) != 0;) {
        if (td_now() - start >= guard.request->lock_wait)
            back_out(owner_of(lock, kind));
        ppoll(NULL, 0, &(struct timespec){.tv_nsec = 20000}, NULL);
    }
    return note(lock, kind, false);
}

static int attempt(void *lock, enum kind kind)
{
    int result = try_lock(lock, kind);
    return result == 0 && is_guarded() ? note(lock, kind, false) : result;
}

static int release(void *lock, enum kind kind)
{
    struct hold *hold = is_guarded() ? find_hold(lock) : NULL;
    bool skipped = hold && hold->skipped;
    if (hold)
        memmove(hold, hold + 1, (&guard.holds[--guard.count] - hold) * sizeof *hold);
    return skipped ? 0 : unlock(lock, kind);
}

static int mutex_lock(void *lock)
{
    return is_guarded() ? acquire(lock, MUTEX) : pthread_mutex_lock(lock);
}

static int mutex_trylock(void *lock)
{
    return attempt(lock, MUTEX);
}

static int mutex_unlock(void *lock)
{
    return release(lock, MUTEX);
}

static int rwlock_rdlock(void *lock)
{
    return is_guarded() ? acquire(lock, READER) : pthread_rwlock_rdlock(lock);
}

static int rwlock_wrlock(void *lock)
{
    return is_guarded() ? acquire(lock, WRITER) : pthread_rwlock_wrlock(lock);
}

static int rwlock_trywrlock(void *lock)
{
    return attempt(lock, WRITER);
}

static int rwlock_unlock(void *lock)
{
    return release(lock, WRITER);
}

typedef int (*lock_function)(void *lock);

static struct import {
    const char *name;
    lock_function wrapper;
    lock_function *slot;
    lock_function original;
} imports[] = {
    {.name = "pthread_mutex_lock", .wrapper = mutex_lock},
    {.name = "pthread_mutex_trylock", .wrapper = mutex_trylock},
    {.name = "pthread_mutex_unlock", .wrapper = mutex_unlock},
    {.name = "pthread_rwlock_rdlock", .wrapper = rwlock_rdlock},
    {.name = "pthread_rwlock_wrlock", .wrapper = rwlock_wrlock},
    {.name = "pthread_rwlock_trywrlock", .wrapper = rwlock_trywrlock},
    {.name = "pthread_rwlock_unlock", .wrapper = rwlock_unlock},
};

static uintptr_t dynamic_entry(const struct link_map *map, long tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_ptr;
    return 0;
}

void td_guard_prepare(void *library)
{
    struct link_map *map = NULL;
    /* A library that is bound at load time keeps its imports in read-only memory. */
    if (dlinfo(library, RTLD_DI_LINKMAP, &map) != 0 || dynamic_entry(map, DT_FLAGS) & DF_BIND_NOW ||
        dynamic_entry(map, DT_FLAGS_1) & DF_1_NOW)
        return;
    const ElfW(Rela) *relocations = (const void *)dynamic_entry(map, DT_JMPREL);
    const ElfW(Sym) *symbols = (const void *)dynamic_entry(map, DT_SYMTAB);
    const char *names = (const void *)dynamic_entry(map, DT_STRTAB);
    size_t count = dynamic_entry(map, DT_PLTRELSZ) / sizeof *relocations;
    if (!relocations || !symbols || !names)
        return;
    for (size_t r = 0; r < count; r++)
        for (size_t i = 0; i < TD_COUNT(imports); i++)
            if (!strcmp(names + symbols[ELF64_R_SYM(relocations[r].r_info)].st_name,
                        imports[i].name))
                imports[i].slot = (void *)(map->l_addr + relocations[r].r_offset);
}

void td_guard_begin(struct td_request *request, bool only_reads, jmp_buf *escape)
{
    guard.thread = pthread_self();
    guard.thread_id = (int)syscall(SYS_gettid);
    guard.only_reads = only_reads;
    guard.escape = escape;
    guard.count = 0;
    guard.request = request;
    for (struct import *import = imports; import < imports + TD_COUNT(imports); import++)
        if (import->slot) {
            import->original = *import->slot;
            *import->slot = import->wrapper;
        }
}

void td_guard_end(void)
{
    if (!guard.request)
        return;
    guard.request = NULL;
    for (struct import *import = imports; import < imports + TD_COUNT(imports); import++)
        if (import->slot)
            *import->slot = import->original;
    while (guard.count) {
        const struct hold *hold = &guard.holds[--guard.count];
        if (!hold->skipped)
            unlock(hold->lock, hold->kind);
    }
}
