/*
 * A replica is the helper's copy of one of the program's textures, on which fetch kernels can run
 * while the program is stopped. This module allocates and frees replicas, and keeps the helper's
 * contexts. TD_OP_UPLOAD fills a replica with the texture's bytes.
 */
#ifndef TD_REPLICA_H
#define TD_REPLICA_H

#include "api.h"

/* Allocates the same resource on the program's GPU, or with `any_gpu` on one like it. */
bool td_op_create(struct td_request *request);
bool td_op_destroy(struct td_request *request);

/*
 * Returns whether each GPU that the helper has used has at least half of its memory free, and at
 * least 4 GiB.
 */
bool td_gpus_have_room(void);
/* Ends the helper's contexts, which frees all of its memory on the GPUs. */
void td_leave_gpus(void);

#endif
