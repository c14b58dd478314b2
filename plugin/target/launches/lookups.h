/*
 * This module remembers what the driver has said of the values that may be handles or addresses.
 * A request to the agent costs as much as a hundred of the driver's answers, so values are first
 * gathered and then asked about together, each only once.
 */
#ifndef TD_LOOKUPS_H
#define TD_LOOKUPS_H

#include "td_target.h"

struct td_lookups;

/* It borrows the target, and is released with free. It is NULL if there is no memory. */
struct td_lookups *td_lookups_create(struct td_target *target);
/* Gathers a value. Returns whether it is new, and there was room for it. */
bool td_lookups_add(struct td_lookups *lookups, uint64_t value);
/* Asks about the values that have been gathered since the last time. */
struct td_error *td_lookups_ask(struct td_lookups *lookups);
/* Returns what a value names, or NULL if it is not live or has not been asked about. */
const struct td_description *td_lookups_live(const struct td_lookups *lookups, uint64_t value);

#endif
