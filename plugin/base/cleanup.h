/*
 * These attributes release what a local variable holds when it goes out of scope, so that TD_TRY
 * can return from anywhere. Such a variable must be initialised where it is declared.
 */
#ifndef TD_CLEANUP_H
#define TD_CLEANUP_H

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TD_CLEANUP(function) __attribute__((cleanup(function)))
#define TD_AUTO_FREE TD_CLEANUP(td_free_pointer)
#define TD_AUTO_CLOSE TD_CLEANUP(td_close_descriptor)

static inline void td_free_pointer(void *variable)
{
    void *pointer;
    memcpy(&pointer, variable, sizeof pointer);
    free(pointer);
}

static inline void td_close_descriptor(const int *descriptor)
{
    if (*descriptor >= 0)
        close(*descriptor);
}

#endif
