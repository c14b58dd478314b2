#include "files.h"

#include "cache_folder.h"
#include "cleanup.h"
#include "clock.h"
#include "target/records/records.h"
#include "text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <poll.h>
#include <sys/file.h>

#define LOCK_POLL_MILLISECONDS 20

/* This gives the text of every file in the project's folder profiles/, which the build embeds. */
const char *td_shipped_profiles(void);

bool td_profile_fits(const struct td_profile *profile, const struct td_profile_key *key)
{
    return td_is_same_driver(&profile->driver, &key->driver) &&
           (!key->architecture || key->architecture == profile->architecture);
}

static bool read_file(int folder, const char *name, struct td_profile *profile)
{
    char text[TD_LONGEST_PROFILE_TEXT];
    /* Without the flag, a pipe of that name would hold us for ever. */
    TD_AUTO_CLOSE int file = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t length = file < 0 ? 0 : read(file, text, sizeof text - 1);
    text[length > 0 ? length : 0] = 0;
    return td_profile_parse(text, profile);
}

static bool search_folder(const char *path, const struct td_profile_key *key,
                          struct td_profile *profile)
{
    DIR *folder = opendir(path);
    bool is_found = false;
    for (struct dirent *entry; folder && !is_found && (entry = readdir(folder));)
        is_found = !fnmatch("*.profile", entry->d_name, 0) &&
                   read_file(dirfd(folder), entry->d_name, profile) &&
                   td_profile_fits(profile, key);
    if (folder)
        closedir(folder);
    return is_found;
}

bool td_profile_in_cache(const struct td_profile_key *key, struct td_profile *profile)
{
    char path[PATH_MAX];
    return td_cache_path("", path) && search_folder(path, key, profile);
}

bool td_profile_beside(const char *file, const struct td_profile_key *key,
                       struct td_profile *profile)
{
    TD_AUTO_FREE char *path = strdup(file);
    return path && search_folder(dirname(path), key, profile);
}

/* A line after a shipped profile may say that it also serves every version that starts alike. */
static bool also_serves(const char *rest, const struct td_profile *profile,
                        const struct td_profile_key *key)
{
    char start[TD_DRIVER_NAME_BYTES];
    return sscanf(rest, " also serves %63[0-9.]*", start) == 1 &&
           !strncmp(key->driver.version, start, strlen(start)) &&
           (!key->architecture || key->architecture == profile->architecture);
}

bool td_profile_shipped(const struct td_profile_key *key, struct td_profile *profile)
{
    for (const char *text = td_shipped_profiles(); (text = td_profile_parse(text, profile));)
        if (td_profile_fits(profile, key) || also_serves(text, profile, key))
            return true;
    return false;
}

int td_profile_save(const struct td_profile *profile, char path[PATH_MAX])
{
    char name[NAME_MAX], temporary[PATH_MAX + sizeof ".XXXXXX"];
    snprintf(name, sizeof name, "libcuda-%s-%.12s-sm_%u.profile", profile->driver.version,
             profile->driver.build, profile->architecture);
    if (!td_cache_path(name, path)) {
        snprintf(path, PATH_MAX, "$HOME/.cache/texdump/%s", name);
        return ENOENT;
    }
    td_make_cache_folder(path);
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int descriptor = mkostemp(temporary, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file)
        return errno;
    /* It holds nothing private, and is meant to be passed on with a core file. */
    fchmod(descriptor, S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH);
    td_profile_print(profile, file);
    if (fclose(file) == 0 && rename(temporary, path) == 0)
        return 0;
    int failure = errno;
    unlink(temporary);
    return failure;
}

/* The lock is on the folder itself, so it leaves no file, and ends with its process. */
struct td_error *td_cache_lock(double deadline, int *lock)
{
    char path[PATH_MAX];
    *lock = -1;
    if (!td_cache_path("", path))
        return NULL;
    td_make_cache_folder(path);
    *lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    while (flock(*lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && td_now() < deadline) {
        TD_TRY(td_work_check());
        poll(NULL, 0, LOCK_POLL_MILLISECONDS);
    }
    return NULL;
}
