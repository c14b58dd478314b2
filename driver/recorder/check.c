/* What only `texdump check` asks of the recorder: a debugger, stops, and handles held back. */
#include "recorder.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#define HELD 256

static struct {
    struct td_link_to_entry entry;
    uint64_t handle, context;
    bool surface;
} held[HELD];
static uint32_t turn;
static pid_t checked;

/* The debugger has a breakpoint here. */
__attribute__((visibility("default"), noinline)) void texdump_trap(void);
void texdump_trap(void)
{
    __asm__ volatile("");
}

void td_report(bool at_exit)
{
    static _Atomic uint32_t reported;
    struct td_journal_head *head = &texdump_journal.head;
    uint32_t count = head->incidents;
    /* The child of a vfork shares this memory. */
    if (at_exit && (!head->checking || TD_BORROWED(TD_LIBRARY_C, getpid)() != checked))
        return;
    head->has_ended |= at_exit;
    if (head->checking && (count != reported || at_exit)) {
        void (*volatile trap)(void) = texdump_trap;
        trap();
        reported = count;
    }
}

/* `texdump check` listens beside the recorder's file, and hangs up once a debugger is attached. */
void td_await_debugger(void)
{
    __typeof__(syscall) *call = TD_BORROWED(TD_LIBRARY_C, syscall);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *path = td_own_path();
    size_t length = 0;
    for (; path[length] && length + 2 < sizeof address.sun_path; length++)
        ((volatile char *)address.sun_path)[length] = path[length];
    address.sun_path[length] = '=';
    long socket = call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct ucred peer;
    checked = TD_BORROWED(TD_LIBRARY_C, getpid)();
    if (socket < 0)
        return;
    if (!call(SYS_connect, socket, &address, sizeof address) &&
        !call(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer})) {
        /* Under Yama, this lets its descendants attach. */
        call(SYS_prctl, PR_SET_PTRACER, peer.pid, 0, 0, 0);
        call(SYS_sendto, socket, "", 1, MSG_NOSIGNAL, NULL, 0);
        while (call(SYS_read, socket, &peer, 1) < 0 && *td_errno() == EINTR)
            continue;
    }
    call(SYS_close, socket);
}

static void release(uint64_t handle, bool surface)
{
    if (surface)
        TD_BORROWED(TD_LIBRARY_DRIVER, cuSurfObjectDestroy)(handle);
    else
        TD_BORROWED(TD_LIBRARY_DRIVER, cuTexObjectDestroy)(handle);
}

bool td_hold_back(struct td_link_to_entry link, uint32_t object, uint64_t context)
{
    td_lock();
    const struct td_entry *entry = td_entry_at(link);
    bool holds = entry && !entry->destroyed.serial && entry->object == object;
    /* One that is destroyed a second time is let go first, so that the driver gives its answer. */
    uint32_t place = holds ? turn++ % HELD : 0;
    while (!holds && place < HELD && !(entry && td_entry_at(held[place].entry) == entry))
        place++;
    __typeof__(*held) oldest = {0};
    if (place < HELD) {
        oldest = held[place];
        held[place] =
            holds ? (__typeof__(oldest)){link, entry->key, context, object == TD_OBJECT_SURFACE}
                  : (__typeof__(oldest)){0};
    }
    td_unlock();
    /* One of another context stays until that ends. */
    if (oldest.handle && oldest.context == context)
        release(oldest.handle, oldest.surface);
    return holds;
}

void td_drop_held(uint64_t context)
{
    for (size_t i = 0; i < HELD; i++)
        if (held[i].context == context || !context)
            held[i].handle = 0;
}
