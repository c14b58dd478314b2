/*
 * Stands in for the C library's functions that run a program, to give that program the variables
 * which were hidden from this one. All memory here is on the stack, because the caller may be the
 * child of a vfork.
 */
#include "preload.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))
#define STARTERS(X)                                                                                \
    X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(system) X(popen)

/* The functions that the program would have called without this library. */
static struct {
#define MEMBER(name) __typeof__(name) *(name);
    STARTERS(MEMBER)
} next;

void td_find_starters(void)
{
#define FIND(name) next.name = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);
    STARTERS(FIND)
}

/* A call that runs a program, with all of its arguments but the environment. */
struct start {
    enum {
        BY_PATH,
        BY_SEARCH,
        BY_DESCRIPTOR,
        SPAWN_BY_PATH,
        SPAWN_BY_SEARCH
    } way;
    const char *file;
    char *const *words;
    int descriptor;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int start_with(const struct start *start, char *const *variables)
{
    if (start->way == BY_DESCRIPTOR)
        return next.fexecve(start->descriptor, start->words, variables);
    if (start->way == BY_PATH || start->way == BY_SEARCH)
        return (start->way == BY_PATH ? next.execve : next.execvpe)(start->file, start->words,
                                                                    variables);
    return (start->way == SPAWN_BY_PATH ? next.posix_spawn : next.posix_spawnp)(
        start->pid, start->file, start->actions, start->attributes, start->words, variables);
}

/* Makes the call with a copy of `variables` that has texdump's items in front again. */
static int run(struct start start, char *const *variables)
{
    td_init_preload();
    const char *list = td_added_list();
    /* If the list is there already, this process is itself a texdump, and has added its own. */
    if (!list || td_variable_like(variables, TD_ADDED))
        return start_with(&start, variables);

    size_t count = 0, items = 0, bytes = 1;
    while (variables && variables[count])
        count++;
    for (; td_added(items); items++) {
        char *const *own = td_variable_like(variables, td_added(items));
        bytes += strlen(td_added(items)) + 1 + (own ? strlen(*own) : 0);
    }
    char *given[count + items + 2], text[bytes], *end = text;
    for (size_t i = 0; i < count; i++)
        given[i] = variables[i];
    for (size_t i = 0; i < items; i++) {
        char *const *own = td_variable_like(variables, td_added(i));
        given[own ? (size_t)(own - variables) : count++] = end;
        end = stpcpy(end, td_added(i));
        if (own)
            end = stpcpy(stpcpy(end, ":"), strchr(*own, '=') + 1);
        end++;
    }
    given[count] = (char *)list;
    given[count + 1] = NULL;
    return start_with(&start, given);
}

/*
 * Serves the execl functions, whose arguments are a list that ends in NULL. With `with_variables`,
 * the environment follows that NULL.
 */
static int run_listed(struct start start, bool with_variables, const char *first, va_list rest)
{
    size_t count = 0;
    va_list counting;
    va_copy(counting, rest);
    for (const char *word = first; word; word = va_arg(counting, char *))
        count++;
    va_end(counting);
    char *words[count + 1];
    for (size_t i = 0; i <= count; i++)
        words[i] = i ? va_arg(rest, char *) : (char *)first;
    start.words = words;
    return run(start, with_variables ? va_arg(rest, char **) : environ);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
#define LISTED(name, how, with_variables)                                                          \
    EXPORTED int name(const char *file, const char *first, ...)                                    \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result =                                                                               \
            run_listed((struct start){.way = (how), .file = file}, with_variables, first, rest);   \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
#define FAMILY(exec, exec_with, spawn, how)                                                        \
    EXPORTED int exec(const char *file, char *const *words)                                        \
    {                                                                                              \
        return run((struct start){.way = (how), .file = file, .words = words}, environ);           \
    }                                                                                              \
    EXPORTED int exec_with(const char *file, char *const *words, char *const *variables)           \
    {                                                                                              \
        return run((struct start){.way = (how), .file = file, .words = words}, variables);         \
    }                                                                                              \
    EXPORTED int spawn(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,    \
                       const posix_spawnattr_t *attributes, char *const *words,                    \
                       char *const *variables)                                                     \
    {                                                                                              \
        return run((struct start){SPAWN_##how, file, words, -1, pid, actions, attributes},         \
                   variables);                                                                     \
    }

LISTED(execl, BY_PATH, false)
LISTED(execlp, BY_SEARCH, false)
LISTED(execle, BY_PATH, true)
FAMILY(execv, execve, posix_spawn, BY_PATH)
FAMILY(execvp, execvpe, posix_spawnp, BY_SEARCH)

EXPORTED int fexecve(int descriptor, char *const *words, char *const *variables)
{
    return run((struct start){.way = BY_DESCRIPTOR, .words = words, .descriptor = descriptor},
               variables);
}

/*
 * Appends the shell command `export 'NAME=item'`, and returns the new end. With `in_front` it adds
 * `"${NAME+:$NAME}"`, which keeps the variable's own value after the item.
 */
static char *add_export(char *end, const char *entry, bool in_front)
{
    size_t name = strcspn(entry, "=");
    end = stpcpy(end, "export '");
    for (const char *letter = entry; *letter; letter++)
        end = *letter == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, letter, 1);
    end = stpcpy(end, "'");
    if (in_front) {
        end = mempcpy(stpcpy(end, "\"${"), entry, name);
        end = stpcpy(mempcpy(stpcpy(end, "+:$"), entry, name), "}\"");
    }
    return stpcpy(end, "; ");
}

/*
 * system and popen start their shell from inside the C library, where the functions above are not
 * called. So the command is prefixed with exports, and the shell sets the variables. `status` is
 * NULL for popen.
 */
static FILE *run_shell(const char *command, const char *mode, int *status)
{
    /* No byte of the list grows to more than this many, with quoting and the export commands. */
    enum {
        GROWTH = 16
    };
    td_init_preload();
    const char *list = command && !td_variable_like(environ, TD_ADDED) ? td_added_list() : NULL;
    char line[list ? GROWTH * strlen(list) + strlen(command) : 1];
    if (list) {
        char *end = add_export(line, list, false);
        for (unsigned i = 0; td_added(i); i++)
            end = add_export(end, td_added(i), true);
        stpcpy(end, command);
        command = line;
    }
    if (!status)
        return next.popen(command, mode);
    *status = next.system(command);
    return NULL;
}

EXPORTED int system(const char *command)
{
    int status = 0;
    run_shell(command, NULL, &status);
    return status;
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    return run_shell(command, mode, NULL);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
