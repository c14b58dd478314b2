/*
 * A workspace is what texdump keeps in one context: a non-blocking stream, pinned staging buffers,
 * and the fetch kernels that it has loaded. It is made on first use and never freed, since freeing
 * would synchronise. Once its context has ended, another context may take its place.
 */
#ifndef TD_WORKSPACE_H
#define TD_WORKSPACE_H

#include "api.h"

struct td_workspace {
    unsigned long long context_id; /* An id is never reused, unlike a context's address. */
    void *staging[TD_STAGING_BUFFERS];
    bool registered[TD_STAGING_BUFFERS]; /* The buffer has been pinned in this context. */
    CUstream stream;
    CUevent event; /* for waiting for the whole context */
    /* The indices are the fields of a td_variant. The last is 1 for a kernel with gradients. */
    CUfunction kernels[TD_FETCH_SHAPES][TD_RETURN_TYPES][2];
};

/* Finds or makes the current context's workspace, and sets the request's `staging` to its buffer.
 */
bool td_workspace_find(struct td_request *request, struct td_workspace **workspace);
/* Does the same, and waits until no earlier work is left that would write a staging buffer. */
bool td_workspace_begin(struct td_request *request, struct td_workspace **workspace);
/* Waits for the work in the workspace's stream, or refuses with TD_STATUS_STALLED. */
bool td_workspace_finish(struct td_request *request, struct td_workspace *workspace);

/* Returns whether a stream is texdump's own, and not the program's. */
bool td_workspace_owns(CUstream stream);

/*
 * Polls the event, or the stream if the event is NULL, until its work has finished. Refuses with
 * the status `late` once the request's `wait` has passed, or the request has been given up.
 */
bool td_await(struct td_request *request, CUstream stream, CUevent event, enum td_status late);

#endif
