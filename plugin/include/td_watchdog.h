/* A deadline for the debugger's own call into the program, or its running of it. */
#ifndef TD_WATCHDOG_H
#define TD_WATCHDOG_H

#include "td_base.h"

enum td_watchdog {
    TD_WATCHDOG_OFF,
    TD_WATCHDOG_ON,
    TD_WATCHDOG_EXPIRED,
};

/* Gives Ctrl-C back to the debugger, and presses it after `seconds`. False if it cannot start. */
TD_API bool td_watchdog_start(double seconds);
TD_API enum td_watchdog td_watchdog_state(void);
/* Returns whether the deadline passed. */
TD_API bool td_watchdog_stop(void);

#endif
