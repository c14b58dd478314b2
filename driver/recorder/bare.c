/* The little that the recorder needs of a C library. */
#include "recorder.h"

#include <link.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

struct link_map *td_libraries[TD_LIBRARY_COUNT];
static atomic_flag held = ATOMIC_FLAG_INIT;

/* The compiler calls these two for structs. `volatile` keeps it from doing so here. */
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

const char *td_after(const char *text, const char *start)
{
    for (; *start; start++)
        if (*text++ != *start)
            return NULL;
    return text;
}

bool td_same(const char *text, const char *other)
{
    const char *rest = td_after(text, other);
    return rest && !*rest;
}

int *td_errno(void)
{
    return TD_BORROWED(TD_LIBRARY_C, __errno_location)();
}

static const void *table_of(const struct link_map *map, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = map->l_ld; entry->d_tag; entry++)
        if (entry->d_tag == tag)
            return (const void *)entry->d_un.d_ptr;
    return NULL;
}

void *td_borrow(enum td_library library, const char *name)
{
    const struct link_map *map = td_libraries[library];
    const uint32_t *gnu = map ? table_of(map, DT_GNU_HASH) : NULL;
    const uint32_t *plain = map ? table_of(map, DT_HASH) : NULL;
    if (!gnu && !plain)
        return NULL;
    const ElfW(Sym) *symbols = table_of(map, DT_SYMTAB);
    const char *names = table_of(map, DT_STRTAB);
    const ElfW(Versym) *versions = table_of(map, DT_VERSYM);
    uint32_t index = 0, hash = 5381;
    const uint32_t *chain = NULL;
    if (gnu) {
        const uint32_t *buckets = gnu + 4 + gnu[2] * sizeof(ElfW(Addr)) / sizeof *gnu;
        for (const char *letter = name; *letter; letter++)
            hash = hash * 33 + (unsigned char)*letter;
        index = buckets[hash % gnu[0]];
        chain = buckets + gnu[0] - gnu[1];
    }
    for (bool more = !gnu || index; more; index++) {
        bool outdated = versions && versions[index] & 0x8000;
        if (td_same(names + symbols[index].st_name, name) && symbols[index].st_shndx != SHN_UNDEF &&
            !outdated)
            return (void *)(map->l_addr + symbols[index].st_value);
        more = gnu ? !(chain[index] & 1) : index + 1 < plain[1];
    }
    return NULL;
}

void td_lock(void)
{
    while (atomic_flag_test_and_set_explicit(&held, memory_order_acquire)) {
        int (*yield)(void) = TD_BORROWED(TD_LIBRARY_C, sched_yield);
        if (yield)
            yield();
    }
}

void td_unlock(void)
{
    atomic_flag_clear_explicit(&held, memory_order_release);
}
