/* Another process's memory. Unlike /proc/PID/mem, this fails on a device address. */
#include "arithmetic.h"
#include "parallel.h"
#include "td_target.h"

#include <errno.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <sys/uio.h>

#define PIECE_BYTES ((uint64_t)1 << 19)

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

struct td_error *td_process_read(int32_t pid, uint64_t address, void *bytes, uint64_t size)
{
    return run(&(struct move){process_vm_readv, pid, address, bytes, size, 0});
}

struct td_error *td_process_write(int32_t pid, uint64_t address, const void *bytes, uint64_t size)
{
    return run(&(struct move){process_vm_writev, pid, address, (char *)bytes, size, 0});
}
