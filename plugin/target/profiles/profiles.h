/*
 * This module gets the profile for a program's driver, wherever that has to come from: this
 * process's memory, the cache, a lesson, or those that ship with texdump.
 */
#ifndef TD_PROFILES_H
#define TD_PROFILES_H

#include "target/records/records.h"

/*
 * Gives the profile for this GPU. Without one, it gives any for the program's driver, since only
 * the tiling depends on the GPU. The profile lasts as long as the plugin is loaded. The error says
 * why there is none, and what to do.
 */
struct td_error *td_profile_get(const struct td_program *program, const struct td_options *options,
                                const struct td_gpu *gpu, const struct td_profile **profile);

/* Returns the file of the program's driver if it can be read here, and otherwise the usual name. */
const char *td_driver_path(const struct td_program *program);

/* Names the GPU that a local program uses, as td_lesson does, or leaves the text as it is. */
void td_name_likely_gpu(const struct td_program *program, char *name, size_t size);

#endif
