/* This file keeps the one helper that runs fetch kernels, from command to command. */
#include "helper.h"

#include "target/helper/process.h"

#include <stdlib.h>
#include <string.h>

static struct td_helper helper;
static bool is_resting;

void td_helper_rest(void)
{
    if (is_resting || !td_helper_is_running(&helper))
        return;
    td_error_destroy(td_helper_exchange(&helper, TD_MESSAGE_REST, TD_HELPER_START_SECONDS));
    is_resting = true;
}

struct td_error *td_helper_start(const struct td_options *options, const char *driver_path,
                                 struct td_mailbox *mailbox)
{
    if (is_resting && td_helper_is_running(&helper))
        td_error_destroy(td_helper_exchange(&helper, TD_MESSAGE_WAKE, TD_HELPER_START_SECONDS));
    is_resting = false;
    if (!td_helper_is_running(&helper)) {
        /* The replica's GPU is chosen by its UUID, so none may be hidden, but for a MIG instance.
         */
        const char *visible = getenv("CUDA_VISIBLE_DEVICES");
        const char *changes[] = {visible && strstr(visible, "MIG-") ? NULL : "CUDA_VISIBLE_DEVICES",
                                 NULL};
        td_helper_stop(&helper);
        TD_TRY(td_helper_spawn(&helper, options->helper_path, driver_path, changes));
    }
    *mailbox = td_helper_mailbox(&helper, options);
    return NULL;
}

bool td_helper_is_alive(const struct td_mailbox *mailbox)
{
    return mailbox->space.context == td_process_space(helper.pid).context &&
           td_helper_is_running(&helper);
}

struct td_error *td_kernel_compile(const struct td_options *options, const char *driver_path,
                                   struct td_variant variant, uint32_t architecture, uint32_t *size)
{
    struct td_mailbox mailbox;
    struct td_request request = {
        .operation = TD_OP_COMPILE, .gpu.architecture = architecture, .variant = variant};
    TD_TRY(td_helper_start(options, driver_path, &mailbox));
    TD_TRY(td_mailbox_send(&mailbox, &request));
    *size = request.count;
    return NULL;
}
