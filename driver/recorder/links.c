/*
 * Follows the driver's linker, so that a module which the program has linked from PTX can have
 * twins. The program may copy the linker's cubin before it loads that, so the cubin is known again
 * by its bytes.
 *
 * That PTX has to be the link's only input, but for libraries. Another could replace one of its
 * weak functions, or have a private variable with the name of one of its own.
 */
#include "observer.h"

#include <string.h>

/* A cubin is known again if it is loaded before this many later links. */
#define LINKS 16

static struct link {
    uint64_t state; /* the CUlinkState, until it is complete */
    struct td_kept_image ptx;
    uint64_t cubin_bytes, cubin_hash;
} links[LINKS];
static uint32_t turn;

/* This needs the lock. */
static struct link *link_of(uint64_t state)
{
    for (struct link *each = links; state && each < links + LINKS; each++)
        if (each->state == state)
            return each;
    return NULL;
}

static uint64_t hash_of(const char *cubin, uint64_t bytes)
{
    uint64_t hash = 0;
    for (uint64_t i = 0; i < bytes; i++)
        hash = td_mix(hash, (unsigned char)cubin[i]);
    return hash;
}

static void note_input(const struct call *call)
{
    uint32_t type = number(call, ARG_FLAGS);
    if (type == CU_JIT_INPUT_LIBRARY)
        return;
    struct td_kept_image ptx = {0};
    if (type == CU_JIT_INPUT_PTX)
        ptx = has(call, ARG_PATH)
                  ? td_keep_image_file(pointer(call, ARG_PATH))
                  : td_copy_image(pointer(call, ARG_IMAGE),
                                  strnlen(pointer(call, ARG_IMAGE), number(call, ARG_COUNT)));
    td_lock();
    struct link *link = link_of(number(call, ARG_CODE));
    if (link) {
        td_release_image(&link->ptx);
        td_release_image(&ptx);
    } else {
        link = &links[turn++ % LINKS];
        td_release_image(&link->ptx);
        *link = (struct link){.state = number(call, ARG_CODE), .ptx = ptx};
    }
    td_unlock();
}

static void note_cubin(const struct call *call)
{
    const char *cubin = *(const char **)pointer(call, ARG_RESULT);
    uint64_t bytes = td_image_bytes(cubin), hash = hash_of(cubin, bytes);
    td_lock();
    struct link *link = link_of(number(call, ARG_CODE));
    if (link)
        *link = (struct link){.ptx = link->ptx, .cubin_bytes = bytes, .cubin_hash = hash};
    td_unlock();
}

void td_note_link(const struct call *call)
{
    if (has(call, ARG_RESULT))
        note_cubin(call);
    else if (has(call, ARG_FLAGS))
        note_input(call);
}

void td_end_link(uint64_t state)
{
    struct link *link = link_of(state);
    if (link)
        link->state = 0;
}

struct td_kept_image td_source_of_cubin(const char *cubin)
{
    struct td_kept_image found = {.is_cubin = true};
    uint64_t bytes = td_image_bytes(cubin);
    td_lock();
    for (const struct link *each = links; !found.bytes && each < links + LINKS; each++)
        if (each->ptx.bytes && each->cubin_bytes == bytes &&
            each->cubin_hash == hash_of(cubin, bytes))
            found = td_copy_image((const char *)each->ptx.address, each->ptx.bytes);
    td_unlock();
    return found;
}
