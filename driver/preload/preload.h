/*
 * libtexdump_preload.so is all that texdump puts into a process that does not use CUDA. It comes by
 * LD_PRELOAD, so it is in the program that the user has started, and in every shell, script and
 * tool that this program runs. It has three jobs:
 *
 * - It takes texdump's variables out of the environment, so that the program sees the one that its
 *   user gave it (variables.c).
 * - It puts them back for each program that the process runs, since that may be the one that uses
 *   CUDA (children.c).
 * - It loads the recorder (recorder/recorder.h) when the process loads the driver (preload.c).
 *
 * The library gets into every kind of program, and none of them expects it. Whoever changes it has
 * to keep to the rules below.
 *
 * WHAT IT MAY NEVER DO
 *
 * - It never calls malloc, and has no thread-local data. Allocators and sanitizers replace malloc,
 *   and this code may run before their constructors have. Its memory is static, on the stack, or
 *   straight from mmap. Only loading the recorder makes the loader allocate.
 * - It asks for no symbol versions, so that it loads beside any C library. That is why it is linked
 *   with -nostdlib, and takes the C library's functions from whichever one the program has. Use
 *   only functions that old C libraries export too.
 * - It does not change how a library is found or how a symbol is looked up. In particular it does
 *   not stand in for dlopen or dlsym: both depend on who calls them, so the program's own look-ups
 *   would change.
 * - It never prints, and never ends the program. If the recorder cannot be loaded, the program runs
 *   unrecorded, and only `texdump check` is told.
 * - It does not write over the text of the original environment, which sanitizers read their
 *   options from, through /proc/self/environ. It changes only the pointers in `environ`.
 * - Noticing a new library leaves errno as it was.
 *
 * WHEN IT RUNS
 *
 * The library's code runs in its constructor, in the start-up code of each library that is loaded,
 * and in the functions that run a program. Either of the last two can come before the constructor,
 * because another library's may run first. So every way in starts with td_init_preload.
 *
 * THREADS AND LOCKS
 *
 * The library starts no thread and has no lock. It needs none: its tables are filled once, while
 * the process starts, and are only read afterwards. The rest of its state changes only in a
 * library's start-up code, which the loader runs for one library at a time.
 *
 * SIGNALS, FORK AND VFORK
 *
 * The library installs no signal handler and no fork handler. The child of a fork inherits the
 * tables, which stay true there. But the exec functions are called in places where very little is
 * allowed: in the child of a vfork, which shares its parent's memory, in the child of a fork whose
 * parent had other threads, and in signal handlers. So children.c builds the new environment on the
 * stack, takes no lock, and has looked up the real functions beforehand.
 */
#ifndef TD_PRELOAD_H
#define TD_PRELOAD_H

#include <stdbool.h>

/*
 * texdump puts an item in front of some variables, such as this library's path in LD_PRELOAD, and
 * lists the items in this variable: "NAME=item:NAME=item". No item has a colon. The Python
 * package's recording.py sets the variables, and has to agree with this library on their form.
 */
#define TD_ADDED "TEXDUMP_ADDED"

/* variables.c keeps the items. The strings that it gives last as long as the process. */

/* Takes the items out of the program's environment, and keeps them for its children. */
void td_hide_variables(void);
/* Gives the item that was in front of a variable, or NULL. */
const char *td_added_to(const char *name);
/* Gives an item with its variable, as "NAME=item". The index after the last gives NULL. */
const char *td_added(unsigned index);
/* Gives the whole entry of TD_ADDED, or NULL if there is nothing to hand on. */
const char *td_added_list(void);
/*
 * Finds the entry in `variables` with the same name as `entry`, which may lack "=value"; or NULL.
 */
char *const *td_variable_like(char *const *variables, const char *entry);

/* children.c stands in for the exec functions, posix_spawn, system and popen. */

/* Looks up the real functions ahead of time, since the child of a vfork could not call dlsym. */
void td_find_starters(void);

/* preload.c starts the library, and watches for the driver. */

/*
 * Hides the variables and looks up the real functions, the first time that it is called. Another
 * library's constructor may need both before this library's has run.
 */
void td_init_preload(void);

/*
 * The recorder exports this function, and the preloaded library finds it with dlsym. It is called
 * whenever libraries have been loaded and the driver is in the process, before the new libraries'
 * constructors run. `check_socket` is NULL except under `texdump check`, and lasts as long as the
 * process. The result is false if the process cannot be recorded.
 */
__attribute__((visibility("default"))) bool texdump_follow_driver(const char *check_socket);

#endif
