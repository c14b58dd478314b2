/*
 * This module finds profiles that are already there, in folders and among those that ship with
 * texdump, and saves new ones in the cache. A file counts by what it holds and not by its name, and
 * one that is damaged counts as missing.
 */
#ifndef TD_PROFILE_FILES_H
#define TD_PROFILE_FILES_H

#include "target/records/profile.h"

#include <limits.h>

/* What a profile has to be for. */
struct td_profile_key {
    struct td_driver_name driver;
    uint32_t architecture; /* Any will do if this is 0. */
};

bool td_profile_fits(const struct td_profile *profile, const struct td_profile_key *key);

/* Each of these returns whether it has found one that fits. */
bool td_profile_in_cache(const struct td_profile_key *key, struct td_profile *profile);
bool td_profile_beside(const char *file, const struct td_profile_key *key,
                       struct td_profile *profile);
bool td_profile_shipped(const struct td_profile_key *key, struct td_profile *profile);

/* Gives the file's path, and returns 0 or an errno. Readers never see half of a file. */
int td_profile_save(const struct td_profile *profile, char path[PATH_MAX]);

/*
 * Waits until no other process is learning, or until the deadline. It gives a descriptor to
 * close afterwards, or -1 if the cache cannot be locked.
 */
struct td_error *td_cache_lock(double deadline, int *lock);

#endif
