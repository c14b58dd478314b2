/*
 * These functions serve the requests of protocol.h, whose enum td_operation says what each takes
 * and gives. One that fails records why in the request, and returns false. The caller has made the
 * request's context current for those that take one. The helper declares three more, in
 * helper/replica.h and nvrtc_kernels/kernels.h.
 */
#ifndef TD_OPERATIONS_H
#define TD_OPERATIONS_H

#include "api.h"

bool td_op_primaries(struct td_request *request);
bool td_op_device(struct td_request *request);
bool td_op_limits(struct td_request *request);
bool td_op_describe(struct td_request *request);
bool td_op_describe_all(struct td_request *request);
bool td_op_module(struct td_request *request);
bool td_op_list(struct td_request *request);
bool td_op_poll(struct td_request *request);
bool td_op_sync(struct td_request *request);
bool td_op_signature(struct td_request *request);
bool td_op_copy(struct td_request *request);
bool td_op_upload(struct td_request *request);
bool td_op_load(struct td_request *request);
bool td_op_fetch(struct td_request *request);

#endif
