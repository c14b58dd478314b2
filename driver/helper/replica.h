/* The helper's copies of the program's textures. */
#ifndef TD_REPLICA_H
#define TD_REPLICA_H

#include "api.h"

/* Allocates the same resource on the same GPU. */
bool td_op_create(struct td_request *request);
bool td_op_destroy(struct td_request *request);

#endif
