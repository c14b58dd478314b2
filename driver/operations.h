/*
 * The operations of protocol.h. Each returns false after recording why. Those that take a context
 * run with it current.
 */
#ifndef TD_OPERATIONS_H
#define TD_OPERATIONS_H

#include "api.h"

bool td_op_primaries(struct td_request *request);
bool td_op_device(struct td_request *request);
bool td_op_limits(struct td_request *request);
bool td_op_describe(struct td_request *request);
bool td_op_list(struct td_request *request);
bool td_op_poll(struct td_request *request);
bool td_op_sync(struct td_request *request);
bool td_op_signature(struct td_request *request);
bool td_op_copy(struct td_request *request);
bool td_op_upload(struct td_request *request);
bool td_op_load(struct td_request *request);
bool td_op_fetch(struct td_request *request);

#endif
