/*
 * This file finds the function with which a thread was started, without stopping the thread. It
 * reads glibc's list of threads, by the descriptions of its fields that glibc exports for
 * libthread_db since version 2.34.
 */
#include "program.h"

/* Other threads may be changing the list, so the walk ends after this many. */
#define MOST_THREADS 0x10000

/* A description has three numbers: the field's bits, its count of elements, and its offset. */
static bool find_offset(const struct td_program *program, const char *description, uint64_t *offset)
{
    uint64_t address = 0;
    if (!td_succeeded(td_libc_symbol(program, description, &address)))
        return false;
    *offset = td_peek(&program->host, address + 2 * sizeof(uint32_t), sizeof(uint32_t));
    return true;
}

uint64_t td_thread_start_routine(const struct td_program *program, int32_t thread)
{
    const struct td_space *host = &program->host;
    uint64_t loader = 0, threads = 0, link = 0, next = 0, id = 0, routine = 0;
    if (!td_succeeded(td_libc_symbol(program, "__nptl_rtld_global", &loader)) ||
        !find_offset(program, "_thread_db_rtld_global__dl_stack_used", &threads) ||
        !find_offset(program, "_thread_db_pthread_list", &link) ||
        !find_offset(program, "_thread_db_list_t_next", &next) ||
        !find_offset(program, "_thread_db_pthread_tid", &id) ||
        !find_offset(program, "_thread_db_pthread_start_routine", &routine))
        return 0;
    uint64_t head = td_peek(host, loader, sizeof head) + threads, node = head;
    for (int i = 0; i < MOST_THREADS; i++) {
        node = td_peek(host, node + next, sizeof node);
        if (!node || node == head)
            break;
        if (td_peek(host, node - link + id, sizeof thread) == (uint32_t)thread)
            return td_peek(host, node - link + routine, sizeof routine);
    }
    return 0;
}
