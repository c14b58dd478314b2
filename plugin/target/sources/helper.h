/*
 * The helper is a process that compiles fetch kernels and runs them on replicas, since loading a
 * module in the program would block while a kernel runs or is stopped. There is one for the whole
 * debugger. It outlives a command, and is started again if it has ended.
 */
#ifndef TD_HELPER_H
#define TD_HELPER_H

#include "target/agent/mailbox.h"
#include "td_target.h"

/* Starts the helper if it is not running, and gives its mailbox. */
struct td_error *td_helper_start(const struct td_options *options, const char *driver_path,
                                 struct td_mailbox *mailbox);
/* Whether the process that `mailbox` reaches still runs. A later helper does not count. */
bool td_helper_is_alive(const struct td_mailbox *mailbox);

#endif
