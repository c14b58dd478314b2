/* This file creates and destroys the errors of td_base.h. */
#include "td_debugger.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SUBJECT_BYTES 900 /* This leaves room in a message for the text of errno. */

/* This error is static, since there may be no memory to allocate one. */
static struct td_error no_memory = {TD_ERROR_SYSTEM, "the debugger is out of memory"};

struct td_error *td_error_no_memory(void)
{
    return &no_memory;
}

struct td_error *td_error_create(enum td_code code, const char *format, ...)
{
    struct td_error *error = malloc(sizeof *error);
    if (!error)
        return &no_memory;
    error->code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return error;
}

struct td_error *td_error_with_message(enum td_code code, const char *message)
{
    return td_error_create(code, "%s", message);
}

bool td_succeeded(struct td_error *error)
{
    bool none = !error;
    td_error_destroy(error);
    return none;
}

struct td_error *td_error_from_errno(const char *format, ...)
{
    const char *reason = strerror(errno);
    char subject[SUBJECT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(subject, sizeof subject, format, arguments);
    va_end(arguments);
    return td_error_create(TD_ERROR_SYSTEM, "%s: %s", subject, reason);
}

void td_error_destroy(struct td_error *error)
{
    if (error != &no_memory)
        free(error);
}
