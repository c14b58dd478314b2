/* Keeps LD_AUDIT out of the program's sight, and hands it on to whatever the program runs. */
#include "recorder.h"

#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NAME "LD_AUDIT="
#define LONGEST_PATH 1024
#define LIBC(name) TD_BORROWED(TD_LIBRARY_C, name)

static char own_variable[sizeof NAME + LONGEST_PATH];
/* The program's own `environ`, which may be a copy of the C library's. */
static char ***environment;

const char *td_own_path(void)
{
    return own_variable + sizeof NAME - 1;
}

static size_t length_of(const char *text)
{
    const volatile char *end = text;
    while (*end)
        end++;
    return end - text;
}

static char *append(char *to, const char *text)
{
    while ((*to = *text++))
        to++;
    return to;
}

/* The recorder comes first in the variable. Any other libraries stay. */
__attribute__((constructor)) static void hide(int count, char **words, char **variables)
{
    (void)count, (void)words;
    while (*variables && !td_after(*variables, NAME))
        variables++;
    char *rest = *variables;
    for (size_t i = 0; rest && *rest && *rest != ':' && i + 1 < sizeof own_variable; i++)
        own_variable[i] = *rest++;
    if (rest && *rest == ':') {
        /* The loader has read this far. */
        *variables = rest + 2 - sizeof NAME;
        for (size_t i = 0; NAME[i]; i++)
            (*variables)[i] = NAME[i];
    } else {
        for (; *variables; variables++)
            variables[0] = variables[1];
    }
}

static char *const *current_variables(void)
{
    if (!environment)
        environment = td_borrow(TD_LIBRARY_PROGRAM, "__environ");
    if (!environment)
        environment = td_borrow(TD_LIBRARY_PROGRAM, "environ");
    return *(environment ? environment : (char ***)td_borrow(TD_LIBRARY_C, "__environ"));
}

struct spawning {
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

/* All on the stack, since this may be the child of a vfork. */
static int run(const char *file, bool search, const struct spawning *spawning, char *const *words,
               char *const *variables)
{
    size_t count = 0, own = 0;
    while (variables && variables[count])
        count++;
    while (own < count && !td_after(variables[own], NAME))
        own++;
    const char *others = own < count ? td_after(variables[own], NAME) : "";
    char *given[count + 2], variable[length_of(own_variable) + length_of(others) + 2];
    for (size_t i = 0; i <= count + 1; i++)
        given[i] = i == own ? variable : i < count ? variables[i] : NULL;
    /* Where texdump runs texdump, one recorder is enough. */
    bool has_one = false;
    for (const char *at = others; *at; at++)
        has_one |= td_after(at, "libtexdump_recorder.so") != NULL;
    append(append(append(variable, has_one ? NAME : own_variable), *others && !has_one ? ":" : ""),
           others);
    if (spawning)
        return (search ? LIBC(posix_spawnp) : LIBC(posix_spawn))(
            spawning->pid, file, spawning->actions, spawning->attributes, words, given);
    td_report(true);
    return (search ? LIBC(execvpe) : LIBC(execve))(file, words, given);
}

static int run_listed(const char *file, bool search, bool with_variables, char *first, va_list rest)
{
    size_t count = 0;
    va_list counting;
    va_copy(counting, rest);
    for (const char *word = first; word; word = va_arg(counting, char *))
        count++;
    va_end(counting);
    char *words[count + 1];
    for (size_t i = 0; i <= count; i++)
        words[i] = i ? va_arg(rest, char *) : first;
    return run(file, search, NULL, words,
               with_variables ? va_arg(rest, char **) : current_variables());
}

#define LISTED(name, search, with_variables)                                                       \
    static int own_##name(const char *file, char *first, ...)                                      \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = run_listed(file, search, with_variables, first, rest);                        \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }
#define FAMILY(exec, exec_with, spawn, search)                                                     \
    static int own_##exec(const char *file, char *const *words)                                    \
    {                                                                                              \
        return run(file, search, NULL, words, current_variables());                                \
    }                                                                                              \
    static int own_##exec_with(const char *file, char *const *words, char *const *variables)       \
    {                                                                                              \
        return run(file, search, NULL, words, variables);                                          \
    }                                                                                              \
    static int own_##spawn(pid_t *pid, const char *file, const void *actions,                      \
                           const void *attributes, char *const *words, char *const *variables)     \
    {                                                                                              \
        return run(file, search, &(struct spawning){pid, actions, attributes}, words, variables);  \
    }

LISTED(execl, false, false)
LISTED(execlp, true, false)
LISTED(execle, false, true)
FAMILY(execv, execve, posix_spawn, false)
FAMILY(execvp, execvpe, posix_spawnp, true)

/* These two start their shell from inside the C library, so the shell has to set the variable. */
static FILE *run_shell(const char *command, const char *mode, int *status)
{
    char line[length_of(command) + sizeof own_variable + 64], *at = append(line, "export '");
    for (const char *letter = own_variable; *letter; letter++)
        *at++ = *letter == '\'' ? '?' : *letter;
    append(append(at, "'\"${LD_AUDIT:+:$LD_AUDIT}\"; "), command);
    if (!status)
        return LIBC(popen)(line, mode);
    *status = LIBC(system)(line);
    return NULL;
}

static int own_system(const char *command)
{
    int status = 0;
    if (!command)
        return LIBC(system)(NULL);
    run_shell(command, NULL, &status);
    return status;
}

static FILE *own_popen(const char *command, const char *mode)
{
    return run_shell(command, mode, NULL);
}

void *td_wrap_starter(const char *name, void *function)
{
#define ROW(name)                                                                                  \
    {                                                                                              \
#name, (void *)own_##name                                                                  \
    }
    static const struct {
        const char *name;
        void *own;
    } rows[] = {ROW(execl),  ROW(execlp),      ROW(execle),      ROW(execv),
                ROW(execve), ROW(execvp),      ROW(execvpe),     ROW(system),
                ROW(popen),  ROW(posix_spawn), ROW(posix_spawnp)};
    for (size_t i = 0; *own_variable && i < TD_COUNT(rows); i++)
        if (td_same(name, rows[i].name))
            return rows[i].own;
    return function;
}
