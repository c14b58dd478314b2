/*
 * This file picks a kernel's PTX from an image. It has to be the PTX that the running code was made
 * from: PTX for another virtual architecture is another program, and a host may have chosen its
 * grid to suit the first.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "rewriter.h"
#include "target/launches/signatures.h"

#include <elf.h>

struct fatbin_search {
    struct td_rewriter *rewriter;
    const char *symbol;
    struct td_fatbin_entry *entries;
    uint32_t count;
};

bool td_accept_outcome(struct td_rewriter *rewriter, struct td_error *error)
{
    if (error) {
        rewriter->lacks_memory |= error->code == TD_ERROR_SYSTEM;
        td_refuse(rewriter, TD_OBSTACLE_NOT_UNDERSTOOD, "%s", error->message);
    }
    return td_succeeded(error);
}

bool td_refuse_without_ptx(struct td_rewriter *rewriter, enum td_obstacle obstacle,
                           uint32_t architecture, const char *suffix)
{
    if (!rewriter->twin->obstacle)
        snprintf(rewriter->twin->remedy, sizeof rewriter->twin->remedy,
                 "build it with -gencode arch=compute_%u%s,code=compute_%u%s as well", architecture,
                 suffix, architecture, suffix);
    return obstacle == TD_OBSTACLE_NO_PTX
               ? td_refuse(rewriter, obstacle, "its module has no PTX")
               : td_refuse(rewriter, obstacle,
                           "its code was made from compute_%u%s, and its module has only other PTX",
                           architecture, suffix);
}

static bool refuse_cubin(struct td_rewriter *rewriter, uint32_t architecture)
{
    snprintf(rewriter->twin->remedy, sizeof rewriter->twin->remedy,
             "have the program load PTX for compute_%u (CuPy does with CUPY_COMPILE_WITH_PTX=1)",
             architecture);
    return td_refuse(rewriter, TD_OBSTACLE_NO_PTX, "its module is a cubin, which has no PTX");
}

static struct td_words next_option(struct td_words *options)
{
    const char *at = options->start;
    while (at != options->end && (*at == ' ' || *at == '='))
        at++;
    struct td_words option = {at, at};
    while (option.end != options->end && *option.end != ' ' && *option.end != '=')
        option.end++;
    options->start = option.end;
    return option;
}

/* The driver assembles a twin with no options, so the original's must not matter, or be followed.
 */
bool td_follow_options(struct td_rewriter *rewriter, struct td_words options)
{
    for (struct td_words option; td_has_words(option = next_option(&options));) {
        if (td_words_among(option, "--fmad -fmad ")) {
            rewriter->never_fuses = td_words_are(next_option(&options), "false");
        } else if (td_words_among(option, "--maxrregcount -maxrregcount ")) {
            struct td_tokens value = td_tokens_of(next_option(&options));
            uint64_t most = 0;
            if (!rewriter->most_registers && td_take_number(&value, &most) && most <= UINT8_MAX)
                rewriter->most_registers = most;
        } else if (!td_words_contain(option, "-warn") &&
                   !td_words_among(option, "-O3 -v --verbose -w -Werror -lineinfo "
                                           "--generate-line-info -c --compile-only -g "
                                           "--dont-merge-basicblocks --return-at-end ")) {
            snprintf(rewriter->twin->remedy, sizeof rewriter->twin->remedy,
                     "build it without that option");
            return td_refuse(rewriter, TD_OBSTACLE_UNSUPPORTED, "ptxas was given %.*s for it",
                             TD_WORDS(option));
        }
    }
    return true;
}

/* Gives an entry's code if it declares the kernel. */
static bool read_entry(const struct fatbin_search *search, const struct td_fatbin_entry *entry,
                       struct td_words *code)
{
    TD_AUTO_FREE void *bytes = NULL;
    struct td_signature *signature = td_rewriter_allocate(search->rewriter, 1, sizeof *signature);
    if (!signature || !td_accept_outcome(search->rewriter, td_fatbin_unpack(entry, &bytes)))
        return false;
    struct td_error *error = td_image_signature(&(struct td_image){bytes, .size = entry->bytes},
                                                entry->architecture, search->symbol, signature);
    bool lacks_kernel = error && error->code == TD_ERROR_NOT_FOUND;
    td_error_destroy(error);
    char *kept = lacks_kernel ? NULL : td_rewriter_allocate(search->rewriter, entry->bytes, 1);
    if (kept)
        *code = (struct td_words){memcpy(kept, bytes, entry->bytes), kept + entry->bytes};
    return kept;
}

static bool pick_for_cubin(const struct fatbin_search *search, const struct td_fatbin_entry *cubin,
                           struct td_words *code)
{
    uint32_t wanted = td_cubin_virtual_architecture(code->start, code->end - code->start);
    const char *suffix = td_fatbin_suffix(cubin);
    enum td_obstacle obstacle = TD_OBSTACLE_NO_PTX;
    if (!wanted)
        return td_refuse(search->rewriter, TD_OBSTACLE_NOT_UNDERSTOOD,
                         "its cubin does not say which PTX it was made from");
    for (const struct td_fatbin_entry *each = search->entries;
         each < search->entries + search->count; each++) {
        if (each->kind != TD_FATBIN_PTX)
            continue;
        if (each->architecture != wanted || strcmp(td_fatbin_suffix(each), suffix) != 0)
            obstacle = TD_OBSTACLE_OTHER_ARCHITECTURE;
        else if (read_entry(search, each, code))
            return td_follow_options(search->rewriter, each->options);
    }
    return td_refuse_without_ptx(search->rewriter, obstacle, wanted, suffix);
}

/* Of two entries that fit, the driver prefers the one for this very architecture or family. */
uint32_t td_rank_of_entry(const struct td_fatbin_entry *entry, uint32_t architecture,
                          bool forces_ptx)
{
    uint32_t rank = td_fatbin_rank(entry, architecture, forces_ptx);
    return rank ? 2 * rank + (*td_fatbin_suffix(entry) != 0) : 0;
}

static bool pick_from_fatbin(struct td_rewriter *rewriter, const struct td_image *image,
                             uint32_t architecture, const char *symbol, struct td_words *code)
{
    TD_AUTO_FREE struct td_fatbin_entry *entries = NULL;
    uint32_t count, best = 0;
    if (!td_accept_outcome(rewriter,
                           td_fatbin_entries(image->bytes, image->size, &entries, &count)))
        return false;
    struct fatbin_search search = {rewriter, symbol, entries, count};
    for (uint32_t i = 0; i < count; i++)
        best = td_max(best, td_rank_of_entry(&entries[i], architecture, image->forces_ptx));
    if (!best)
        return td_refuse_without_ptx(rewriter, TD_OBSTACLE_NO_PTX, architecture, "");
    for (uint32_t i = 0; i < count && !rewriter->twin->obstacle; i++)
        if (td_rank_of_entry(&entries[i], architecture, image->forces_ptx) == best &&
            read_entry(&search, &entries[i], code))
            return entries[i].kind == TD_FATBIN_PTX
                       ? td_follow_options(rewriter, entries[i].options)
                       : pick_for_cubin(&search, &entries[i], code);
    return td_refuse(rewriter, TD_OBSTACLE_NOT_UNDERSTOOD, "its module does not declare it");
}

bool td_pick_ptx(struct td_rewriter *rewriter, const struct td_image *image, uint32_t architecture,
                 const char *symbol, struct td_words *ptx)
{
    if (image->has_units)
        return td_pick_unit(rewriter, image, architecture, symbol, ptx);
    if (image->size >= SELFMAG && !memcmp(image->bytes, ELFMAG, SELFMAG))
        return refuse_cubin(rewriter, architecture);
    *ptx = (struct td_words){image->bytes, (const char *)image->bytes + image->size};
    if (td_is_fatbin(image->bytes, image->size) &&
        !pick_from_fatbin(rewriter, image, architecture, symbol, ptx))
        return false;
    ptx->end = ptx->start + strnlen(ptx->start, ptx->end - ptx->start);
    return !rewriter->twin->obstacle;
}
