/*
 * Lets the program outlive the debugger of `texdump check`.
 *
 * A debugger that is killed leaves its breakpoints in the code, and the next one that is reached
 * would end the program with SIGTRAP. This handler puts back the byte that the library's file has
 * there. It never runs for a breakpoint while the debugger lives, and any other SIGTRAP ends the
 * program as it would have.
 */
#include "recorder.h"

#ifdef __x86_64__

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BREAKPOINT 0xcc            /* the instruction int3 */
#define LONG_BREAKPOINT_START 0xcd /* `int $3` has a second form, of two bytes */
#define LONG_BREAKPOINT_END 0x03

/* Reads the byte at an address, and the one before it, as they are on disk. */
static bool read_original(const struct td_library *library, uintptr_t address, uint8_t bytes[2])
{
    const ElfW(Phdr) *segment = td_library_segment(library, address);
    uintptr_t offset = address - library->base - segment->p_vaddr + segment->p_offset;
    long file = syscall(SYS_openat, AT_FDCWD, *library->path ? library->path : "/proc/self/exe",
                        O_RDONLY | O_CLOEXEC);
    bool has_read = file >= 0 && syscall(SYS_pread64, file, bytes, 2, offset - 1) == 2;
    if (file >= 0)
        syscall(SYS_close, file);
    return has_read;
}

/* Returns false if the trap is the program's own, since its file has one there too. */
static bool remove_breakpoint(uintptr_t address)
{
    static atomic_flag writing = ATOMIC_FLAG_INIT;
    struct td_library library;
    uint8_t bytes[2];
    if (!td_library_at(address, &library) || !read_original(&library, address, bytes) ||
        bytes[1] == BREAKPOINT ||
        (bytes[0] == LONG_BREAKPOINT_START && bytes[1] == LONG_BREAKPOINT_END))
        return false;
    /* Two threads must not change a page's protection at once. */
    while (atomic_flag_test_and_set(&writing))
        continue;
    bool removed = td_library_write(&library, (void *)address, &bytes[1], 1);
    atomic_flag_clear(&writing);
    return removed;
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    greg_t *pc = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    int error = errno;
    if (info->si_code == SI_KERNEL && remove_breakpoint(*pc - 1)) {
        --*pc;
    } else {
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        raise(number);
    }
    errno = error;
}

void td_guard_against_breakpoints(void)
{
    struct sigaction own;
    if (sigaction(SIGTRAP, NULL, &own) == 0 && own.sa_handler == SIG_DFL)
        sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO},
                  NULL);
}

#else

void td_guard_against_breakpoints(void)
{
}

#endif
