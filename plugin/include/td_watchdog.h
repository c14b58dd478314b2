/* A deadline for the debugger's own call into the program, which has none before gdb 15. */
#ifndef TD_WATCHDOG_H
#define TD_WATCHDOG_H

#include "td_base.h"

/*
 * Gives Ctrl-C back to the debugger, and presses it after `seconds`. Until then, threads `pid` and
 * `thread`, unless `pid` is 0, get a SIGURG each second: cuda-gdb learns of GPU events by that
 * signal, now and then misses one, and would wait for ever. False if there is no thread to spare.
 */
TD_API bool td_watchdog_start(int32_t pid, int32_t thread, double seconds);
/* Returns whether the deadline passed. */
TD_API bool td_watchdog_stop(void);

#endif
