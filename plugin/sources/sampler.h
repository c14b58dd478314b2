/* The sampler helper, a process that compiles fetch kernels and runs them on replicas. */
#ifndef TD_SAMPLER_H
#define TD_SAMPLER_H

#include "agent/mailbox.h"
#include "td_target.h"

/* Starts it if it is not running. */
struct td_error *td_sampler_start(const struct td_options *options, const char *driver_path,
                                  struct td_mailbox *sampler);
/* False once the life of it that `sampler` reaches has ended. */
bool td_sampler_is_alive(const struct td_mailbox *sampler);

#endif
