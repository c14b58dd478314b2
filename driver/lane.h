/* A lane is what texdump keeps in one context: a stream, a staging buffer, its kernels. */
#ifndef TD_LANE_H
#define TD_LANE_H

#include "api.h"

struct td_lane {
    unsigned long long context_id; /* never reused, unlike a context's address */
    void *staging;
    bool registered;
    CUstream stream;
    CUevent event;
    CUfunction kernels[TD_FETCH_SHAPES][TD_RETURN_TYPES][2];
};

/* The current context's lane, made on first use. Sets the request's staging address. */
bool td_lane_find(struct td_request *request, struct td_lane **lane);
/* The same, with no earlier work left to write its staging buffer. */
bool td_lane_begin(struct td_request *request, struct td_lane **lane);
bool td_lane_finish(struct td_request *request, struct td_lane *lane);

bool td_lane_owns(CUstream stream);

/* Polls the event, or else the stream, for the request's wait; then refuses with `late`. */
bool td_await(struct td_request *request, CUstream stream, CUevent event, enum td_status late);

#endif
