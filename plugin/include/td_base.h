/*
 * This header has what every part of the plugin shares: errors, cancellation by Ctrl-C, the
 * progress line, and large buffers.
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
    TD_ERROR_INPUT = 1,   /* The request is wrong, or past a limit. */
    TD_ERROR_SYSTEM,      /* Memory, a file or a process has failed us. */
    TD_ERROR_DRIVER,      /* CUDA refused, or crashed. */
    TD_ERROR_NOT_FOUND,   /* This context has no such object. */
    TD_ERROR_STALLED,     /* The GPU did not start a copy in time. */
    TD_ERROR_BLOCKED,     /* A stopped thread is in the way of a call. */
    TD_ERROR_UNUSABLE,    /* This thread cannot make a call, but another may. */
    TD_ERROR_INTERRUPTED, /* The user pressed Ctrl-C. */
    TD_ERROR_CONTEXT,     /* The context has been destroyed, or never was one. */
};

/* Functions that can fail return NULL or an error, which the caller destroys or passes on. */
struct td_error {
    uint32_t code;      /* enum td_code */
    char message[1020]; /* one line: the cause, and what to do */
};

struct td_error *td_error_create(enum td_code code, const char *format, ...)
    __attribute__((format(printf, 2, 3), returns_nonnull));
/* Creates a TD_ERROR_SYSTEM whose message ends with the text for errno. */
struct td_error *td_error_from_errno(const char *format, ...)
    __attribute__((format(printf, 1, 2), returns_nonnull));
struct td_error *td_error_no_memory(void) __attribute__((returns_nonnull));
TD_API void td_error_destroy(struct td_error *error);
/* Destroys the error and returns whether there was none, for callers that need no reason. */
bool td_succeeded(struct td_error *error);

/* Returns from the calling function with the call's error, if it gives one. */
#define TD_TRY(call)                                                                               \
    do {                                                                                           \
        struct td_error *td_failure = (call);                                                      \
        if (td_failure)                                                                            \
            return td_failure;                                                                     \
    } while (0)

/*
 * These two enclose a piece of work, and may be nested. Between them Ctrl-C only sets a flag, so
 * that clean-up always runs. The outermost td_work_end returns whether it was pressed.
 */
TD_API void td_work_begin(void);
TD_API bool td_work_end(void);
/*
 * While `deferred` is set, SIGTERM and SIGHUP act as Ctrl-C, and they reach the debugger only
 * afterwards. Otherwise gdb 13 would quit from inside its Python, and crash. These calls nest too.
 */
TD_API void td_work_defer_ending(bool deferred);
/* Gives Ctrl-C to the debugger, or takes it back, for work in which that has to see it itself. */
void td_work_lend_interrupts(bool lent);
/* Returns TD_ERROR_INTERRUPTED once Ctrl-C has been pressed. Any thread may ask. */
struct td_error *td_work_check(void);
/* Does the same, and also shows progress on a terminal once the work has taken a second. */
struct td_error *td_work_progress(uint64_t done, uint64_t total);

/*
 * Fresh pages are slow, so a bounded cache keeps released buffers between commands. Whoever
 * acquires a buffer releases it. Any thread may do either.
 */
struct td_buffer {
    uint8_t *bytes; /* page-aligned, with any contents */
    size_t capacity;
    size_t touched; /* bytes that td_buffer_touch need not visit again */
};

TD_API struct td_error *td_buffer_acquire(uint64_t size, TD_OUT struct td_buffer *buffer);
/* It is safe to release a td_buffer whose fields are all 0. */
TD_API void td_buffer_release(struct td_buffer *buffer);

/* An address changes from run to run, so a comparison of two runs leaves it out. */
TD_API bool td_seems_an_address(uint64_t word);

/* Returns texdump's version, such as "1.2.0". */
TD_API const char *td_release(void);
/* Returns the text of the headers that Python binds, so that they cannot disagree with us. */
TD_API const char *td_declarations(void);

#endif
