/*
 * This file reaches a local process: its memory, and what /proc says of it. It uses
 * process_vm_readv, which unlike /proc/PID/mem fails on a device address.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "parallel.h"
#include "program.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/uio.h>

#define PIECE_BYTES ((uint64_t)1 << 19) /* A larger move is shared out among the workers. */

struct move {
    __typeof__(process_vm_readv) *function;
    int pid;
    uint64_t address;
    char *bytes;
    uint64_t size;
    atomic_int failure;
};

static void move_piece(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct move *move = context;
    uint64_t offset = index * PIECE_BYTES, size = td_min(PIECE_BYTES, move->size - offset);
    struct iovec here = {move->bytes + offset, size};
    struct iovec there = {(void *)(uintptr_t)(move->address + offset), size};
    ssize_t moved = move->function(move->pid, &here, 1, &there, 1, 0);
    if (moved != (ssize_t)size)
        move->failure = moved < 0 ? errno : EFAULT;
}

static struct td_error *run(struct move *move)
{
    td_parallel_for(td_divide_up(move->size, PIECE_BYTES), move_piece, move);
    errno = move->failure;
    return errno ? td_error_from_errno("cannot reach %" PRIu64 " bytes at 0x%" PRIx64
                                       " in process %d",
                                       move->size, move->address, move->pid)
                 : NULL;
}

static struct td_error *read_process(void *pid, uint64_t address, void *bytes, uint64_t size)
{
    return run(&(struct move){process_vm_readv, (int)(intptr_t)pid, address, bytes, size, 0});
}

static struct td_error *write_process(void *pid, uint64_t address, void *bytes, uint64_t size)
{
    return run(&(struct move){process_vm_writev, (int)(intptr_t)pid, address, bytes, size, 0});
}

struct td_space td_process_space(int32_t pid)
{
    return (struct td_space){(void *)(intptr_t)pid, read_process, write_process};
}

uint64_t td_process_peak_bytes(int32_t pid)
{
    char path[TD_PROC_PATH_BYTES], line[256];
    uint64_t kibibytes = 0;
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    FILE *status = fopen(path, "re");
    while (status && fgets(line, sizeof line, status))
        if (!strncmp(line, "VmHWM:", strlen("VmHWM:")) ||
            !strncmp(line, "VmSwap:", strlen("VmSwap:")))
            kibibytes += strtoull(strchr(line, ':') + 1, NULL, 10);
    if (status)
        fclose(status);
    return kibibytes * 1024;
}

bool td_thread_file(int32_t pid, int32_t thread, const char *name, char *text, size_t size)
{
    char path[TD_PROC_PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, thread, name);
    TD_AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? 0 : read(file, text, size - 1);
    text[length > 0 ? length : 0] = 0;
    return length > 0;
}

long td_thread_system_call(int32_t pid, int32_t thread)
{
    /* The file starts with the call's number, or else says "running". */
    char text[16];
    bool known = td_thread_file(pid, thread, "syscall", text, sizeof text) && text[0] != 'r';
    return known ? strtol(text, NULL, 10) : -1;
}
