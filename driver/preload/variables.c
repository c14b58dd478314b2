/* Keeps what texdump has added to the environment out of the program's sight. */
#include "preload.h"

#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* This leaves room to spare: recording.py adds two items, and its callers a few more. */
#define MOST_ITEMS 8

/* `list` is the entry of TD_ADDED as it came. `items` point into `cut`, a copy of its value. */
static char list[PATH_MAX], cut[PATH_MAX];
static const char *items[MOST_ITEMS + 1];

char *const *td_variable_like(char *const *variables, const char *entry)
{
    size_t length = strcspn(entry, "=");
    for (; variables && *variables; variables++)
        if (!strncmp(*variables, entry, length) && (*variables)[length] == '=')
            return variables;
    return NULL;
}

static void remove_entry(char **entry)
{
    for (; *entry; entry++)
        entry[0] = entry[1];
}

/*
 * Takes "NAME=item" off the front of that variable. What remains goes into new memory and the old
 * text stays as it is, since sanitizers read their options from /proc/self/environ.
 */
static void remove_item(const char *item)
{
    char **entry = (char **)td_variable_like(environ, item);
    size_t length = strlen(item), name = strcspn(item, "=") + 1;
    if (!entry || strncmp(*entry, item, length) != 0)
        return;
    const char *rest = *entry + length;
    if (!*rest) {
        remove_entry(entry);
        return;
    }
    char *shorter = *rest == ':' ? mmap(NULL, name + strlen(rest), PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                 : MAP_FAILED;
    if (shorter == MAP_FAILED)
        return;
    memcpy(shorter, item, name);
    stpcpy(shorter + name, rest + 1);
    *entry = shorter;
}

void td_hide_variables(void)
{
    char **entry = (char **)td_variable_like(environ, TD_ADDED);
    if (!entry || strlen(*entry) >= sizeof list)
        return;
    stpcpy(list, *entry);
    stpcpy(cut, list + sizeof TD_ADDED);
    remove_entry(entry);
    char *rest = cut;
    for (size_t i = 0; rest && i < MOST_ITEMS; i++) {
        items[i] = strsep(&rest, ":");
        remove_item(items[i]);
    }
}

const char *td_added(unsigned index)
{
    return items[index];
}

const char *td_added_to(const char *name)
{
    char *const *item = td_variable_like((char *const *)items, name);
    return item ? *item + strlen(name) + 1 : NULL;
}

/*
 * Nothing is handed on once this library cannot be read, since the loader would complain in every
 * child. That happens after a change of user or of the root folder, or when texdump has been
 * removed.
 */
const char *td_added_list(void)
{
    const char *library = td_added_to("LD_PRELOAD");
    return library && access(library, R_OK) == 0 ? list : NULL;
}
