/* Gets between the program and the driver, through the loader's auditing interface. */
#include "recorder.h"

#include <link.h>

#define EXPORTED __attribute__((visibility("default")))
#define WRAPPERS 256

static struct td_wrapped wrapped[WRAPPERS];
static uint32_t wrapped_count;
static const struct link_map *agent;

/* Every recorded function takes only integers and pointers, and ignores those that it lacks. */
#define WRAPPER(n)                                                                                 \
    static CUresult wrapper_##n(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,        \
                                uint64_t f, uint64_t g, uint64_t h, uint64_t i, uint64_t j,        \
                                uint64_t k, uint64_t l)                                            \
    {                                                                                              \
        return td_intercept(&wrapped[n], (uint64_t[]){a, b, c, d, e, f, g, h, i, j, k, l});        \
    }
#define ADDRESS(n) (void *)wrapper_##n,
/* In octal. */
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
/* clang-format off */
#define TIMES_64(X, n) TIMES_8(X, n##0) TIMES_8(X, n##1) TIMES_8(X, n##2) TIMES_8(X, n##3) \
                       TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define TIMES_256(X) TIMES_64(X, 00) TIMES_64(X, 01) TIMES_64(X, 02) TIMES_64(X, 03)
/* clang-format on */

TIMES_256(WRAPPER)
static void *const wrappers[WRAPPERS] = {TIMES_256(ADDRESS)};

void *td_wrap(void *function, const struct td_row *row, bool per_thread)
{
    if (!row || !function || texdump_journal.head.state == TD_RECORDER_DORMANT)
        return function;
    uint32_t i = 0;
    td_lock();
    while (i < wrapped_count && (void *)wrapped[i].function != function && wrappers[i] != function)
        i++;
    if (i == WRAPPERS)
        texdump_journal.head.state = TD_RECORDER_PARTIAL;
    else if (i == wrapped_count)
        wrapped[wrapped_count++] = (struct td_wrapped){(__typeof__(wrapped->function))function, row,
                                                       td_text_add(td_row_name(row)), per_thread};
    td_unlock();
    return i < WRAPPERS ? wrappers[i] : function;
}

static const char *own_name(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    return name;
}

EXPORTED unsigned la_version(unsigned version)
{
    texdump_journal.head.version = TD_PROTOCOL_VERSION;
    /* Before 2, which is glibc 2.35, the loader keeps quiet about what it binds at once. */
    texdump_journal.head.state = version >= 2 ? TD_RECORDER_COMPLETE : TD_RECORDER_DORMANT;
    return td_min(version, 2);
}

EXPORTED unsigned la_objopen(struct link_map *map, Lmid_t lmid, uintptr_t *cookie)
{
    static const char *const names[] = {[TD_LIBRARY_C] = "libc.so.",
                                        [TD_LIBRARY_DRIVER] = "libcuda.so",
                                        [TD_LIBRARY_DRIVER_DEBUGGER] = "libcudadebugger.so"};
    const char *name = own_name(map->l_name);
    *cookie = (uintptr_t)map;
    if (lmid != LM_ID_BASE || texdump_journal.head.state == TD_RECORDER_DORMANT)
        return 0;
    if (!td_libraries[TD_LIBRARY_PROGRAM])
        td_libraries[TD_LIBRARY_PROGRAM] = map;
    if (td_after(name, "libtexdump_agent"))
        agent = map;
    for (size_t i = TD_LIBRARY_C; i < TD_COUNT(names); i++)
        if (td_after(name, names[i])) {
            td_libraries[i] = map;
            return i == TD_LIBRARY_DRIVER_DEBUGGER ? 0 : LA_FLG_BINDTO;
        }
    return LA_FLG_BINDFROM;
}

/* NOLINTBEGIN(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name)
 */
/* The C library is the last to close, after every destructor. */
EXPORTED unsigned la_objclose(uintptr_t *cookie)
{
    if (*cookie == (uintptr_t)td_libraries[TD_LIBRARY_C])
        td_report(true);
    return 0;
}

EXPORTED uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *from, uintptr_t *to,
                                unsigned *flags, const char *name)
{
    (void)index, (void)flags;
    const struct link_map *user = (const struct link_map *)*from;
    bool own = user == agent || *from == *to || user == td_libraries[TD_LIBRARY_DRIVER_DEBUGGER];
    if (!own && *to == (uintptr_t)td_libraries[TD_LIBRARY_C])
        return (uintptr_t)td_wrap_starter(name, (void *)symbol->st_value);
    if (own || *to != (uintptr_t)td_libraries[TD_LIBRARY_DRIVER])
        return symbol->st_value;
    bool per_thread = false;
    for (const char *at = name; *at; at++)
        per_thread |= td_after(at, "_ptds") || td_after(at, "_ptsz");
    return (uintptr_t)td_wrap((void *)symbol->st_value, td_row_for(name, true), per_thread);
}
/* NOLINTEND(readability-non-const-parameter,readability-inconsistent-declaration-parameter-name) */
