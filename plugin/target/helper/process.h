/*
 * A helper is a process of texdump's own that loads the program's driver and answers requests
 * through a mailbox (driver/helper/main.c). One runs fetch kernels, and another is started for a
 * moment to learn a profile.
 */
#ifndef TD_HELPER_PROCESS_H
#define TD_HELPER_PROCESS_H

#include "target/agent/mailbox.h"
#include "td_target.h"

/* This is added to the user's timeout, since starting CUDA and compiling can take long under load.
 */
#define TD_HELPER_START_SECONDS 20.0

/* It is all zeros while there is no process. */
struct td_helper {
    int32_t pid;
    int socket;
    uint64_t mailbox;
};

/*
 * The helper gets our environment with the `changes`, which end with NULL. Each is NAME=VALUE to
 * set a variable, or NAME alone to remove one.
 */
struct td_error *td_helper_spawn(struct td_helper *helper, const char *path,
                                 const char *driver_path, const char *const *changes);
void td_helper_stop(struct td_helper *helper);
bool td_helper_is_running(const struct td_helper *helper);
/* Sends one message, and waits for the answer. A helper that gives none is stopped. */
struct td_error *td_helper_exchange(struct td_helper *helper, enum td_helper_message message,
                                    double timeout);
/* The mailbox borrows the helper. */
struct td_mailbox td_helper_mailbox(struct td_helper *helper, const struct td_options *options);

#endif
