/*
 * This file reads a kernel's parameters from an image, which is whatever the driver can load: a
 * cubin, PTX text, or a fatbin with several of those.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "fatbin.h"
#include "signatures.h"

#include <elf.h>
#include <stdio.h>

static struct td_error *read_code(const void *code, size_t size, struct td_signature *signature)
{
    return size >= SELFMAG && !memcmp(code, ELFMAG, SELFMAG)
               ? td_cubin_signature(code, size, signature)
               : td_ptx_signature(code, size, signature);
}

static struct td_error *read_fatbin_entry(const struct td_fatbin_entry *entry,
                                          struct td_signature *signature)
{
    TD_AUTO_FREE void *code = NULL;
    TD_TRY(td_fatbin_unpack(entry, &code));
    return read_code(code, entry->bytes, signature);
}

static bool agree(const struct td_signature *one, const struct td_signature *other)
{
    return one->count == other->count &&
           !memcmp(one->parameters, other->parameters, one->count * sizeof *one->parameters);
}

/*
 * A kernel's parameters can differ from one architecture to another, so only the entries that the
 * driver may have chosen count. All of those that have the kernel must agree.
 */
static struct td_error *read_fatbin(const struct td_image *image, uint32_t architecture,
                                    struct td_signature *signature)
{
    TD_AUTO_FREE struct td_fatbin_entry *entries = NULL;
    uint32_t count, best = 0, found = 0;
    TD_TRY(td_fatbin_entries(image->bytes, image->size, &entries, &count));
    for (uint32_t i = 0; i < count; i++)
        best = td_max(best, td_fatbin_rank(&entries[i], architecture, image->forces_ptx));
    if (!best)
        return td_error_create(TD_ERROR_INPUT, "its fatbin has no cubin or PTX for sm_%u",
                               architecture);
    struct td_signature each = *signature;
    for (uint32_t i = 0; i < count; i++) {
        if (td_fatbin_rank(&entries[i], architecture, image->forces_ptx) != best)
            continue;
        struct td_error *error = read_fatbin_entry(&entries[i], &each);
        if (error && error->code != TD_ERROR_NOT_FOUND)
            return error;
        if (!td_succeeded(error))
            continue;
        if (found++ && !agree(signature, &each))
            return td_error_create(TD_ERROR_INPUT, "its fatbin has two forms of it that differ");
        *signature = each;
    }
    return found ? NULL
                 : td_error_create(TD_ERROR_NOT_FOUND, "the program's code does not declare it");
}

struct td_error *td_image_signature(const struct td_image *image, uint32_t architecture,
                                    const char *symbol, struct td_signature *signature)
{
    *signature = (struct td_signature){0};
    snprintf(signature->symbol, sizeof signature->symbol, "%s", symbol);
    return td_is_fatbin(image->bytes, image->size)
               ? read_fatbin(image, architecture, signature)
               : read_code(image->bytes, image->size, signature);
}
