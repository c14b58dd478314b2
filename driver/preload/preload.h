/*
 * libtexdump_preload.so is all that texdump puts into a process that does not use CUDA. It comes
 * by LD_PRELOAD, and has two jobs: it loads the recorder when the process loads the driver, and it
 * hands itself on to the programs that the process runs.
 *
 * It gets into every kind of program, so it keeps to these rules:
 * - It has no thread-local data and never calls malloc, which allocators and sanitizers replace.
 * - It asks for no symbol versions, so it loads beside any C library.
 * - It does not change how a library is found or how a symbol is looked up.
 */
#ifndef TD_PRELOAD_H
#define TD_PRELOAD_H

#include <stdbool.h>

/*
 * texdump puts an item in front of some variables, such as this library's path in LD_PRELOAD, and
 * lists them in this one: "NAME=item:NAME=item". No item has a colon. The Python package's
 * recording.py is the other half.
 */
#define TD_ADDED "TEXDUMP_ADDED"

/* variables.c */

/* Takes the items out of the program's environment, and keeps them for its children. */
void td_hide_variables(void);
/* The item that was in front of a variable, or NULL. */
const char *td_added_to(const char *name);
/* The item and its variable, as "NAME=item", for each index from 0; then NULL. */
const char *td_added(unsigned index);
/* The entry of TD_ADDED itself, or NULL if there is nothing to hand on. */
const char *td_added_list(void);
/* The entry in `variables` with the name that `entry` starts with, or NULL. */
char *const *td_variable_like(char *const *variables, const char *entry);

/* children.c */

/* Looks up the functions that it stands in for, which the child of a vfork could not do. */
void td_find_starters(void);

/* preload.c */

/* Does both of the above, once. Another library's constructor may need that before ours runs. */
void td_prepare(void);

/*
 * The recorder exports this. It is called whenever libraries have been loaded and the driver is
 * among them, before their constructors run. `check_socket` is NULL except under `texdump check`.
 * It returns false if the process cannot be recorded.
 */
__attribute__((visibility("default"))) bool texdump_follow_driver(const char *check_socket);

#endif
