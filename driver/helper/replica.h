/* The helper's copies of the program's textures. */
#ifndef TD_REPLICA_H
#define TD_REPLICA_H

#include "api.h"

/* Allocates the same resource on the same GPU. */
bool td_op_create(struct td_request *request);
bool td_op_destroy(struct td_request *request);

/* Whether each GPU that the helper has used has at least half of its memory free, and 4 GiB. */
bool td_gpus_have_room(void);
void td_leave_gpus(void);

#endif
