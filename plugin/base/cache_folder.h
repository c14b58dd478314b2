/* This header names the folder in which texdump keeps what it can make again: ~/.cache/texdump. */
#ifndef TD_CACHE_FOLDER_H
#define TD_CACHE_FOLDER_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Gives the path of a file in it, and returns false if the environment names no place for it. */
static inline bool td_cache_path(const char *name, char path[PATH_MAX])
{
    const char *root = getenv("XDG_CACHE_HOME"), *subfolder = "";
    if (!root || !*root) {
        root = getenv("HOME");
        subfolder = "/.cache";
    }
    return root && snprintf(path, PATH_MAX, "%s%s/texdump/%s", root, subfolder, name) < PATH_MAX;
}

/* Makes the folders that lead to such a file. A failure shows when the file is opened. */
static inline void td_make_cache_folder(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

#endif
