/*
 * The functions that the program gets in place of the driver's. Code is not generated at run time:
 * there is a fixed pool of wrappers, which differ only in their index, and td_wrap gives the next
 * free one to a driver function.
 */
#include "calls.h"

/* This must equal the number of wrappers that TIMES_1024 makes. */
#define WRAPPERS 1024

static struct td_wrapped wrapped[WRAPPERS];
static uint32_t wrapped_count;

/*
 * A wrapper does not know its function's parameters. It passes on every register that can hold an
 * argument, and more of the stack than any function of the driver's reads.
 */
#define WRAPPER(index)                                                                             \
    static CUresult wrapper_##index(TD_ANY_PARAMETERS)                                             \
    {                                                                                              \
        return td_intercept(&wrapped[index], &(struct td_passed){TD_ANY_ARGUMENTS},                \
                            (uintptr_t)__builtin_return_address(0));                               \
    }
#define ADDRESS(index) (uintptr_t) wrapper_##index,
/* These paste digits together into every index from 00000 to 01777, which C reads as octal. */
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
/* clang-format off */
#define TIMES_64(X, n) TIMES_8(X, n##0) TIMES_8(X, n##1) TIMES_8(X, n##2) TIMES_8(X, n##3) \
                       TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define TIMES_512(X, n) TIMES_64(X, n##0) TIMES_64(X, n##1) TIMES_64(X, n##2) TIMES_64(X, n##3) \
                        TIMES_64(X, n##4) TIMES_64(X, n##5) TIMES_64(X, n##6) TIMES_64(X, n##7)
#define TIMES_1024(X) TIMES_512(X, 00) TIMES_512(X, 01)
/* clang-format on */

TIMES_1024(WRAPPER)
static const uintptr_t wrappers[WRAPPERS] = {TIMES_1024(ADDRESS)};

/* Finds a wrapped function or its wrapper. Gives `wrapped_count` if it is neither. */
static uint32_t index_of(uintptr_t function)
{
    uint32_t i = 0;
    while (i < wrapped_count && (uintptr_t)wrapped[i].function != function &&
           wrappers[i] != function)
        i++;
    return i;
}

uintptr_t td_wrap(uintptr_t function, const struct td_call_row *row, const char *name,
                  bool per_thread)
{
    td_lock();
    uint32_t i = index_of(function);
    if (i == WRAPPERS) {
        td_note_gap(TD_GAP_NO_ROOM);
    } else if (i == wrapped_count) {
        wrapped[i] = (struct td_wrapped){(__typeof__(wrapped->function))function, row,
                                         td_text_add(row->name ? row->name : name), per_thread};
        wrapped_count++;
    }
    td_unlock();
    return i < WRAPPERS ? wrappers[i] : function;
}

uintptr_t td_wrapper_of(uintptr_t function)
{
    uint32_t i = index_of(function);
    return i < wrapped_count ? wrappers[i] : 0;
}

void td_forget_wrappers(void)
{
    wrapped_count = 0;
}

/*
 * The agent's calls are not the program's, and must not wait for the recorder's lock, which a
 * stopped thread may hold. So the agent asks for the function behind each one that it looks up.
 */
__attribute__((visibility("default"))) void *texdump_unwrap(void *function);
void *texdump_unwrap(void *function)
{
    uint32_t i = index_of((uintptr_t)function);
    return i < wrapped_count ? (void *)wrapped[i].function : function;
}
