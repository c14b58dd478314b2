/*
 * The agent, libtexdump_agent.so, makes Driver API calls for the plugin inside the stopped program,
 * since a texture's handle means nothing in any other process. The plugin loads it with dlopen and
 * reads its one exported symbol, texdump_agent (struct td_agent in protocol.h), which has the
 * addresses of the functions below. For each request, the plugin writes the mailbox, has one of the
 * td_serve functions called, and reads the answer from the same mailbox. There is one request at a
 * time.
 *
 * The program did not ask for any of this. Its threads are stopped at arbitrary instructions, any
 * of them may hold a lock of the driver's or the C library's, and it has to run on afterwards as if
 * nothing had happened. The rules below follow from that.
 *
 * WHAT IT MAY NEVER DO
 *
 * - It never initialises CUDA, creates a context, or brings a driver of its own. It links only the
 *   C library, and uses the libcuda that the program has loaded.
 * - It never cuts a driver call off. The driver's state is more than its locks, and a program whose
 *   driver has lost a call hangs later.
 * - It never synchronises, and never frees GPU memory, which synchronises too. The GPU may be
 *   stopped at a breakpoint, so the agent polls, and every wait for the GPU has a deadline. What it
 *   makes in a context stays until that context ends (workspace.h).
 * - It does not enter the loader during a request, since a stopped thread may hold the loader's
 *   lock. It is bound at load time, and its constructors look up all else.
 * - It does not call the recorder's wrappers, but the driver's functions behind them. Its calls are
 *   not the program's, and a stopped thread may hold the recorder's lock.
 * - It does not print or abort. A failure is a status in the request.
 *
 * THREADS
 *
 * Requests run on threads of the agent's own, so the program's threads keep their current context
 * and their capture mode. There are three ways to get such a thread (enum td_way), which threads.c
 * explains.
 *
 * A few functions have to run on a borrowed thread of the program's: those that start the agent's
 * threads, td_serve_together, and the one that asks for that thread's context. They keep errno, and
 * avoid cancellation points. Their only driver call is cuCtxGetCurrent, which takes no lock.
 *
 * LOCKS
 *
 * The agent has no lock of its own, but nearly every driver call takes the context's lock, which a
 * stopped thread may hold. The plugin then gives up waiting, sets td_progress to
 * TD_PROGRESS_ABANDONED, and leaves the agent's thread where it is. When the program runs again,
 * that thread finishes the call that it is in. By then the program may destroy anything that the
 * request names, so the thread makes no further call, except to give back what it has taken. TD_CU
 * in api.h sees to that, and every driver call has to go through it or TD_CU_ALWAYS.
 *
 * SIGNALS
 *
 * The agent installs no handler. Its threads block every signal but the faults, so that they never
 * take one that is meant for the program. The faults stay open because the kernel removes the
 * program's handler for a fault that arrives blocked. Only td_serve_alone also accepts SIGINT, by
 * which gdb ends its wait.
 *
 * FORK
 *
 * The child of a fork has none of the agent's threads, so a fork handler marks them as gone, and
 * they are made anew if the child is debugged. The staging buffers are not inherited.
 *
 * LIFETIME
 *
 * The agent is never unloaded. It outlives the debugger, and the next one finds and uses it.
 */
#ifndef TD_AGENT_H
#define TD_AGENT_H

#include "api.h"

#include <pthread.h>

/* The ABIs of x86-64 and AArch64 ask for this alignment of a stack. */
#define TD_STACK_ALIGNMENT 16

extern __attribute__((visibility("default"))) struct td_agent texdump_agent;

/* Answers the request in the mailbox, on the calling thread. */
void td_answer(void);

/* threads.c has these. The fields of struct td_agent say what each does. */
long td_prepare(void);
long td_spawn(void);
long td_start_resident(void);
void td_serve_frozen(void);
void td_serve_alone(void);
void td_serve_together(void);

typedef __typeof__(pthread_create) td_thread_creator;
/*
 * This is the pthread_create for the thread that ends without the C library's knowledge. It
 * bypasses a sanitizer's stand-in where that would report the thread as lost.
 */
extern td_thread_creator *td_create_vanishing_thread;
/* While the calling thread is hidden, sanitizers report no leak or race for what it does. */
void td_hide_from_sanitizers(bool hidden);

#endif
