/* The helper, a process that compiles fetch kernels and runs them on replicas. */
#ifndef TD_HELPER_H
#define TD_HELPER_H

#include "target/agent/mailbox.h"
#include "td_target.h"

/* Starts it if it is not running. */
struct td_error *td_helper_start(const struct td_options *options, const char *driver_path,
                                 struct td_mailbox *mailbox);
/* False once the life of it that `mailbox` reaches has ended. */
bool td_helper_is_alive(const struct td_mailbox *mailbox);

#endif
