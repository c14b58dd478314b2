/*
 * Errors, cancellation and progress.
 *
 * Python builds its bindings and their types from the headers in this folder, so they keep to a
 * small subset of C: enums, structs with one field a declaration, function pointer typedefs, and
 * prototypes marked TD_API. A parameter that takes several structs is written as an array.
 */
#ifndef TD_BASE_H
#define TD_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TD_API __attribute__((visibility("default")))
#define TD_OUT     /* a parameter that Python gets as the result; these come last */
#define TD_OR_NULL /* a result, field or buffer that may be NULL */

enum td_code {
    TD_ERROR_INPUT = 1,   /* the request is wrong, or past a limit */
    TD_ERROR_SYSTEM,      /* memory, files, processes */
    TD_ERROR_DRIVER,      /* CUDA refused */
    TD_ERROR_NOT_FOUND,   /* no such object in this context */
    TD_ERROR_STALLED,     /* the GPU did not start a copy in time */
    TD_ERROR_BLOCKED,     /* a stopped thread is in the way of a call */
    TD_ERROR_UNUSABLE,    /* this thread cannot make a call; another may */
    TD_ERROR_INTERRUPTED, /* Ctrl-C */
    TD_ERROR_CONTEXT,     /* destroyed, or never one */
};

/* Functions that can fail return NULL or an error, which the caller destroys or passes on. */
struct td_error {
    uint32_t code;      /* enum td_code */
    char message[1020]; /* one line: the cause, and what to do */
};

struct td_error *td_error_create(enum td_code code, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
/* A TD_ERROR_SYSTEM whose message ends with the text for errno. */
struct td_error *td_error_from_errno(const char *format, ...)
    __attribute__((format(printf, 1, 2), returns_nonnull));
struct td_error *td_error_no_memory(void) __attribute__((returns_nonnull));
TD_API void td_error_destroy(struct td_error *error);
/* For where the reason does not matter. Destroys the error. */
bool td_succeeded(struct td_error *error);

#define TD_TRY(call)                                                                               \
    do {                                                                                           \
        struct td_error *td_failure = (call);                                                      \
        if (td_failure)                                                                            \
            return td_failure;                                                                     \
    } while (0)

/*
 * Between these two, which nest, Ctrl-C only sets a flag, so that clean-up always runs.
 * td_work_end returns whether it was pressed.
 */
TD_API void td_work_begin(void);
TD_API bool td_work_end(void);
/*
 * Meanwhile SIGTERM and SIGHUP act as Ctrl-C, and reach the debugger only afterwards: gdb 13 would
 * quit from inside its Python, and crash. This nests too.
 */
TD_API void td_work_defer_ending(bool deferred);
/* For a stretch of the work in which the debugger has to see Ctrl-C itself. */
void td_work_lend_interrupts(bool lent);
/* TD_ERROR_INTERRUPTED after Ctrl-C. Any thread may ask. */
struct td_error *td_work_check(void);
/* As td_work_check; also shows progress on a terminal once the work has taken a second. */
struct td_error *td_work_progress(uint64_t done, uint64_t total);

/* The text of the headers that Python binds, so that it cannot disagree with this library. */
TD_API const char *td_declarations(void);

#endif
