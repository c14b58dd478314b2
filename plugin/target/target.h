#ifndef TD_TARGET_PRIVATE_H
#define TD_TARGET_PRIVATE_H

#include "td_target.h"

struct td_error *td_target_read(const struct td_target *target, uint64_t address, void *bytes,
                                uint64_t size);
struct td_error *td_target_write(const struct td_target *target, uint64_t address,
                                 const void *bytes, uint64_t size);
struct td_error *td_target_write_scratch(const struct td_target *target, const void *bytes,
                                         uint64_t size);

/* The sampler helper, started if it is not running. Its pid tells one life from the next. */
struct td_error *td_sampler_start(const struct td_target *program, struct td_target *sampler);
bool td_sampler_is_alive(const struct td_target *sampler);

#endif
