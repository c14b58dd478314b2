/*
 * The watchdog sets a deadline for the debugger's own call into the program, or for its running of
 * the program. A thread of the plugin's sends the debugger SIGINT when the time is up. There is
 * only one watchdog, and each successful start must be followed by a stop.
 */
#ifndef TD_WATCHDOG_H
#define TD_WATCHDOG_H

#include "td_base.h"

enum td_watchdog {
    TD_WATCHDOG_OFF,
    TD_WATCHDOG_ON,
    TD_WATCHDOG_EXPIRED,
};

/*
 * Gives Ctrl-C back to the debugger, and sends it one after `seconds`. Returns false if the
 * watchdog cannot start.
 */
TD_API bool td_watchdog_start(double seconds);
TD_API enum td_watchdog td_watchdog_state(void);
/* Returns whether the deadline passed. */
TD_API bool td_watchdog_stop(void);

#endif
