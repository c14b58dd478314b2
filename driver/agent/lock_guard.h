/*
 * Keeps a request from waiting for a driver lock that a stopped thread holds.
 *
 * Such a wait never ends, and abandoning it is no way out: the locks taken on the way stay held,
 * and an rwlock keeps counting the waiter, so the program hangs later. While a request runs,
 * libcuda's imports of the pthread lock functions therefore point at wrappers. They note what the
 * request holds, and jump out of the driver rather than wait. Other threads pass straight through.
 */
#ifndef TD_LOCK_GUARD_H
#define TD_LOCK_GUARD_H

#include "protocol.h"

#include <setjmp.h>
#include <stdbool.h>

void td_guard_prepare(void *library);
/*
 * On a busy lock, sets the request's lock_owner and jumps to `escape`. A request that `only_reads`
 * goes past the locks that its own thread took before it was stopped.
 */
void td_guard_begin(struct td_request *request, bool only_reads, jmp_buf *escape);
/* Releases whatever the request still holds, and restores the imports. */
void td_guard_end(void);

#endif
