/* This file takes an image through the rewriter's steps (rewriter.h), and owns the result. */
#include "arithmetic.h"
#include "rewriter.h"
#include "target/launches/signatures.h"

#include <stdlib.h>

/* The table is at most half full, up to this many pairs. They take 1 MiB. */
#define MOST_PAIRS 16384
/* Kernels have had TD_MOST_ARGUMENT_BYTES only since PTX 8.1, from sm_70 on. */
#define FIRST_VERSION_WITH_MORE_ARGUMENTS 801
#define FIRST_ARCHITECTURE_WITH_MORE_ARGUMENTS 70
#define MOST_OLD_ARGUMENT_BYTES 4096
/* Lengths in the text have to fit an int. */
#define MOST_PTX_BYTES 0x40000000

static const char *remedy_for(uint32_t obstacle)
{
    switch (obstacle) {
    case TD_OBSTACLE_FUNCTION_POINTERS:
        return "call its functions directly, not through pointers or virtual methods";
    case TD_OBSTACLE_DEVICE_LAUNCH:
        return "launch its child kernels from the host";
    case TD_OBSTACLE_LINKED:
        return "define that function in the kernel's own source file";
    default:
        return "";
    }
}

static bool find_kernel(struct td_rewriter *rewriter, const char *symbol)
{
    rewriter->kernel = td_word_find(&rewriter->module.by_name, td_words_of(symbol));
    return (rewriter->kernel && rewriter->kernel->kind == TD_SYMBOL_KERNEL &&
            td_has_words(rewriter->kernel->body)) ||
           td_refuse(rewriter, TD_OBSTACLE_NOT_UNDERSTOOD, "its module does not declare it");
}

static bool place_argument(struct td_rewriter *rewriter, const char *symbol)
{
    struct td_twin *twin = rewriter->twin;
    struct td_words text = rewriter->kernel->text;
    struct td_signature *signature = td_rewriter_allocate(rewriter, 1, sizeof *signature);
    if (!signature)
        return false;
    struct td_image image = {text.start, .size = text.end - text.start};
    if (!td_succeeded(td_image_signature(&image, 0, symbol, signature)))
        return td_refuse(rewriter, TD_OBSTACLE_NOT_UNDERSTOOD,
                         "its PTX does not settle where its parameters lie");
    twin->parameter_count = signature->count;
    if (signature->count) {
        struct td_parameter last = signature->parameters[signature->count - 1];
        twin->argument_offset =
            td_divide_up(last.offset + last.size, sizeof(uint64_t)) * sizeof(uint64_t);
    }
    twin->argument_bytes =
        offsetof(struct td_twin_argument, variables) + twin->variable_count * sizeof(uint64_t);
    bool has_more = rewriter->module.version >= FIRST_VERSION_WITH_MORE_ARGUMENTS &&
                    rewriter->module.architecture >= FIRST_ARCHITECTURE_WITH_MORE_ARGUMENTS;
    return twin->argument_offset + twin->argument_bytes <=
               (has_more ? TD_MOST_ARGUMENT_BYTES : MOST_OLD_ARGUMENT_BYTES) ||
           td_refuse(rewriter, TD_OBSTACLE_TOO_LARGE, "its parameters leave no room for one more");
}

static bool rewrite(struct td_rewriter *rewriter, const struct td_image *image,
                    uint32_t architecture, const char *symbol, FILE *out)
{
    struct td_words ptx;
    td_rewriter_add_name(rewriter, td_words_of(""));
    if (!td_pick_ptx(rewriter, image, architecture, symbol, &ptx))
        return false;
    if (ptx.end - ptx.start > MOST_PTX_BYTES)
        return td_refuse(rewriter, TD_OBSTACLE_TOO_LARGE, "its PTX is larger than 1 GiB");
    if (!td_read_module(rewriter, ptx, &rewriter->module) || !find_kernel(rewriter, symbol) ||
        !td_reach_kernel(rewriter) || !td_accept_link(rewriter) ||
        !place_argument(rewriter, symbol))
        return false;
    uint32_t *pairs = &rewriter->twin->layout.pairs;
    while (*pairs < td_min(2 * rewriter->wanted_pairs, MOST_PAIRS))
        *pairs = *pairs ? 2 * *pairs : 1;
    return td_write_twin(rewriter, out);
}

/* Closes a stream of open_memstream's, and returns whether it holds all that was written. */
static bool close_whole(FILE *stream)
{
    bool is_whole = stream && !ferror(stream);
    return stream && !fclose(stream) && is_whole;
}

static void release_parts(struct td_twin *twin)
{
    free((void *)twin->ptx);
    free((void *)twin->names);
    free(twin->sites);
}

static void keep_only_obstacle(struct td_twin *twin)
{
    struct td_twin refused = {.obstacle = twin->obstacle};
    memcpy(refused.reason, twin->reason, sizeof refused.reason);
    snprintf(refused.remedy, sizeof refused.remedy, "%s",
             *twin->remedy ? twin->remedy : remedy_for(twin->obstacle));
    release_parts(twin);
    *twin = refused;
}

struct td_error *td_twin_create(const struct td_image *image, uint32_t architecture,
                                const char *symbol, uint32_t most_registers, struct td_twin **twin)
{
    struct td_twin *made = calloc(1, sizeof *made);
    *twin = NULL;
    if (!made)
        return td_error_no_memory();
    char *ptx = NULL, *names = NULL;
    size_t ptx_bytes = 0, names_bytes = 0;
    FILE *out = open_memstream(&ptx, &ptx_bytes);
    struct td_rewriter rewriter = {.twin = made,
                                   .names = open_memstream(&names, &names_bytes),
                                   .most_registers = most_registers};
    made->sites = calloc(TD_MOST_SITES, sizeof *made->sites);
    bool is_rewritten = out && rewriter.names && made->sites &&
                        rewrite(&rewriter, image, architecture, symbol, out);
    td_rewriter_release(&rewriter);
    bool has_ptx = close_whole(out), has_names = close_whole(rewriter.names);
    made->ptx = ptx;
    made->ptx_bytes = ptx_bytes + 1;
    made->names = names;
    made->names_bytes = names_bytes;
    if (!has_ptx || !has_names || !made->sites || rewriter.lacks_memory) {
        td_twin_destroy(made);
        return td_error_no_memory();
    }
    struct td_site *fitted = realloc(made->sites, (made->layout.sites + 1) * sizeof *fitted);
    made->sites = fitted ? fitted : made->sites;
    if (!is_rewritten)
        keep_only_obstacle(made);
    *twin = made;
    return NULL;
}

void td_twin_destroy(struct td_twin *twin)
{
    if (twin)
        release_parts(twin);
    free(twin);
}

const char *td_twin_name(const struct td_twin *twin, uint32_t offset)
{
    return offset < twin->names_bytes ? (const char *)twin->names + offset : "";
}
