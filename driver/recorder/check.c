/*
 * The recorder's side of `texdump check`: getting a debugger, and stopping for it. The other
 * side is in the Python package: shell/supervisor.py answers the first connection, and
 * debugger/shell/checking.py those that call a detached debugger back.
 *
 * Whenever the process has to wait for a debugger, it connects to a socket and reads until the
 * other side hangs up. That also happens if the other side dies, so the process cannot wait for
 * ever. All of it is done by plain system calls, which a sanitizer does not see and in which a
 * thread cannot be cancelled.
 */
#include "observer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

/* Unlike atexit, this can register a handler that belongs to no library. */
int __cxa_atexit(void (*handler)(void *), void *argument, void *library); /* NOLINT */

static struct td_journal_head *const head = &texdump_journal.head;
static struct td_counters unshared;
struct td_counters *td_counters = &unshared;

static const char *check_socket;
/*
 * `texdump check` answers with the path of this process's counters. With "=" appended, as it is
 * kept here, it is the path of the socket by which a detached debugger is called back.
 */
static char own_path[sizeof(struct sockaddr_un){0}.sun_path];
static pid_t checked; /* the process that has asked for a debugger */

/*
 * The debugger has a breakpoint here, at which Checker._on_recorder_stop in
 * debugger/check/checker.py reads the new incidents. It gets this address from the plugin's
 * td_check_begin, which also sets the head's `checking`.
 */
__attribute__((visibility("default"), noinline)) void texdump_trap(void);
void texdump_trap(void)
{
    __asm__ volatile("");
}

/* With an old driver the debugger has a breakpoint here too, at which it answers the question. */
__attribute__((visibility("default"), noinline)) void texdump_ask(struct td_kernel_question *asked);
void texdump_ask(struct td_kernel_question *asked)
{
    __asm__ volatile("" : : "r"(asked) : "memory");
}

/* Here it searches the tables of a kernel that is not observed. */
__attribute__((visibility("default"), noinline)) void
texdump_tables(struct td_table_question *asked);
void texdump_tables(struct td_table_question *asked)
{
    /* The code differs from texdump_ask's, so that no linker merges the two. */
    __asm__ volatile("nop" : : "r"(asked) : "memory");
}

void td_set_check_socket(const char *path)
{
    check_socket = path;
}

/*
 * Connects to a socket, and reads its answer until the other side hangs up. Returns the answer's
 * length, or -1 if nobody listens.
 */
static long ask(const char *path, char *answer, size_t room)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    struct ucred peer;
    for (size_t i = 0; path[i] && i + 1 < sizeof address.sun_path; i++)
        ((volatile char *)address.sun_path)[i] = path[i];
    long socket = syscall(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), length = -1, result;
    if (socket < 0)
        return -1;
    while ((result = syscall(SYS_connect, socket, &address, sizeof address)) && errno == EINTR)
        continue;
    if (!result && !syscall(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer,
                            &(socklen_t){sizeof peer})) {
        /*
         * Under Yama, this lets the other side and its descendants attach. The byte tells the other
         * side that they now can.
         */
        syscall(SYS_prctl, PR_SET_PTRACER, peer.pid, 0, 0, 0);
        syscall(SYS_sendto, socket, "!", 1, MSG_NOSIGNAL, NULL, 0L);
        length = 0;
        while ((result = syscall(SYS_read, socket, answer + length, room - length)) > 0 ||
               (result < 0 && errno == EINTR))
            length += result > 0 ? result : 0;
    }
    syscall(SYS_close, socket);
    return length;
}

void td_await_debugger(void)
{
    if (!check_socket || checked)
        return;
    checked = getpid();
    td_guard_against_breakpoints();
    long length = ask(check_socket, own_path, sizeof own_path - sizeof "=");
    long file = length > 0 ? syscall(SYS_openat, AT_FDCWD, own_path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        return;
    own_path[length] = '=';
    /* The last argument goes on the stack, where an int would leave its upper half undefined. */
    struct td_counters *shared = (struct td_counters *)syscall(
        SYS_mmap, NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0L);
    syscall(SYS_close, file);
    if (shared == MAP_FAILED)
        return;
    td_lock();
    shared->gaps = td_counters->gaps;
    shared->is_shared = true;
    td_counters = shared;
    td_unlock();
}

void td_stop_checking(void)
{
    head->checking = false;
    td_counters = &unshared;
}

void td_tell_debugger(bool at_exit)
{
    static _Atomic uint32_t reported;
    if (!head->checking)
        return;
    uint32_t absence = *(volatile uint32_t *)&td_counters->absence;
    uint32_t count = head->incidents + head->revisions;
    if (absence == TD_ABSENT_UNTIL_EXIT && !at_exit)
        return;
    /* Nobody listens if the debugger is gone, or if it has just come back for another thread. */
    if (absence && ask(own_path, &(char){0}, 1) < 0 &&
        *(volatile uint32_t *)&td_counters->absence) {
        head->checking = false;
        return;
    }
    head->has_ended |= at_exit;
    if (count != reported || at_exit) {
        void (*volatile trap)(void) = texdump_trap;
        trap();
        reported = count;
    }
}

void td_ask_debugger(struct td_kernel_question *question)
{
    void (*volatile stop)(struct td_kernel_question *) = texdump_ask;
    td_tell_debugger(false);
    if (head->checking)
        stop(question);
}

void td_ask_about_tables(struct td_table_question *question)
{
    void (*volatile stop)(struct td_table_question *) = texdump_tables;
    td_tell_debugger(false);
    if (head->checking)
        stop(question);
}

static void report_exit(void *unused)
{
    (void)unused;
    /* The child of a vfork shares this memory, and its exit is not the program's. */
    if (getpid() != checked)
        return;
    td_await_twins(true);
    td_tell_debugger(true);
}

/*
 * Other libraries' destructors may follow this one, and destroy textures. So the exit is reported
 * from a handler that is registered now, and runs after them.
 */
__attribute__((destructor)) static void await_destructors(void)
{
    if (head->checking)
        __cxa_atexit(report_exit, NULL, NULL);
}
