/*
 * A search reads a few thousand pages of the helper's memory a word at a time, so this file keeps
 * each page that it has read. The driver does not change its records meanwhile.
 */
#include "arithmetic.h"
#include "learner.h"

#include <stdlib.h>

#define PAGE_BYTES 4096
#define SLOTS 4096 /* A page that takes a slot replaces the one that was there. */

struct pages {
    const struct td_program *helper;
    uint64_t addresses[SLOTS];
    unsigned char bytes[SLOTS][PAGE_BYTES];
};

/* What cannot be read gives zeros, which fit no clue that matters and lead nowhere. */
static const unsigned char *page_at(struct pages *pages, uint64_t address)
{
    size_t slot = address / PAGE_BYTES % SLOTS;
    unsigned char *page = pages->bytes[slot];
    if (pages->addresses[slot] != address &&
        !(td_host_bytes_from(pages->helper, address) &&
          td_succeeded(td_read(&pages->helper->host, address, page, PAGE_BYTES))))
        memset(page, 0, PAGE_BYTES);
    pages->addresses[slot] = address;
    return page;
}

static struct td_error *read_pages(void *pages, uint64_t address, void *bytes, uint64_t size)
{
    for (uint64_t done = 0, piece; done < size; done += piece) {
        uint64_t within = (address + done) % PAGE_BYTES;
        piece = td_min(size - done, PAGE_BYTES - within);
        memcpy((char *)bytes + done, page_at(pages, address + done - within) + within, piece);
    }
    return NULL;
}

struct td_error *td_pages_open(const struct td_program *helper, struct td_space *memory)
{
    struct pages *pages = calloc(1, sizeof *pages);
    if (!pages)
        return td_error_no_memory();
    pages->helper = helper;
    *memory = (struct td_space){pages, read_pages, NULL};
    return NULL;
}

void td_pages_close(struct td_space *memory)
{
    free(memory->context);
}
