/*
 * This file finds a kernel's PTX in a module that was compiled separately (nvcc -rdc=true). Such a
 * module is linked from "units", one for each source file, and only those have PTX. The linker was
 * nvlink if the module has a cubin for this GPU, and otherwise it was the driver.
 *
 * A twin is made from the one unit that defines the kernel. The others are then searched for
 * anything that the linker may have put in place of what that twin has.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "rewriter.h"
#include "target/launches/signatures.h"

#include <ctype.h>

/* This bounds what a damaged image can make us allocate. */
#define MOST_UNITS 0x10000
/* This was measured with ptxas 13.0: see placement.c. */
#define FIRST_ARCHITECTURE_THAT_LOADS_CONSTANTS 90

struct td_unit {
    struct td_fatbin_entry *entries;
    uint32_t count;
    const struct td_fatbin_entry *linked; /* the entry that the linker took, or NULL */
    bool has_ptx, has_lto;
    struct td_unit *next;
};

/* This is what has been read of a unit. With no `entry`, there is no PTX for its linked code. */
struct unit_text {
    const struct td_fatbin_entry *entry;
    uint32_t architecture; /* of the PTX that it has or lacks */
    struct td_words ptx;
    struct td_ptx_module module;
};

/* This is a unit's linked code, a cubin or PTX, in memory that its user frees. */
struct unit_code {
    const struct td_unit *unit;
    const void *bytes;
};

static bool refuse_link(struct td_rewriter *rewriter, const char *remedy)
{
    if (rewriter->twin->obstacle == TD_OBSTACLE_LINKED)
        snprintf(rewriter->twin->remedy, sizeof rewriter->twin->remedy, "%s", remedy);
    return false;
}

static bool refuse_lto(struct td_rewriter *rewriter)
{
    td_refuse(rewriter, TD_OBSTACLE_LINKED,
              "its module has code for link-time optimisation, which leaves no PTX of what runs");
    return refuse_link(rewriter, "build it without -dlto");
}

static bool list_entries(struct td_rewriter *rewriter, const char *fatbin, uint64_t room,
                         struct td_unit *unit)
{
    TD_AUTO_FREE struct td_fatbin_entry *entries = NULL;
    if (!td_accept_outcome(rewriter, td_fatbin_entries(fatbin, room, &entries, &unit->count)) ||
        !(unit->entries = td_rewriter_allocate(rewriter, unit->count, sizeof *entries)))
        return false;
    for (uint32_t i = 0; i < unit->count; i++) {
        unit->entries[i] = entries[i];
        unit->has_ptx |= entries[i].kind == TD_FATBIN_PTX;
        unit->has_lto |= entries[i].kind == TD_FATBIN_LTO;
    }
    return true;
}

/* Finds the entry for an architecture. With a `suffix`, one with another suffix will not do. */
static bool choose_entry(struct td_rewriter *rewriter, struct td_unit *unit, uint32_t architecture,
                         const char *suffix, bool forces_ptx)
{
    uint32_t best = 0, ties = 0;
    for (const struct td_fatbin_entry *each = unit->entries; each < unit->entries + unit->count;
         each++) {
        uint32_t rank = td_rank_of_entry(each, architecture, forces_ptx);
        if (!rank || rank < best ||
            (suffix && *td_fatbin_suffix(each) && strcmp(td_fatbin_suffix(each), suffix) != 0))
            continue;
        ties = rank == best ? ties + 1 : 0;
        best = rank;
        unit->linked = each;
    }
    return !ties || td_refuse(rewriter, TD_OBSTACLE_NOT_UNDERSTOOD,
                              "a part of its module has two forms for sm_%u", architecture);
}

static bool list_units(struct td_rewriter *rewriter, const struct td_image *image,
                       uint32_t architecture)
{
    const char *at = image->bytes, *end = at + image->size, *suffix = NULL;
    struct td_unit whole = {0}, **last = &rewriter->units;
    if (!list_entries(rewriter, at, end - at, &whole) ||
        !choose_entry(rewriter, &whole, architecture, NULL, image->forces_ptx))
        return false;
    if (whole.has_ptx || whole.has_lto)
        return refuse_lto(rewriter);
    if (whole.linked) {
        architecture = whole.linked->architecture;
        suffix = td_fatbin_suffix(whole.linked);
    }
    bool has_ptx = false;
    for (uint32_t count = 0; (at += td_fatbin_bytes(at)) != end; last = &(*last)->next) {
        if (++count > MOST_UNITS)
            return td_refuse(rewriter, TD_OBSTACLE_TOO_LARGE,
                             "its module has more than %d source files", MOST_UNITS);
        if (!(*last = td_rewriter_allocate(rewriter, 1, sizeof **last)) ||
            !list_entries(rewriter, at, end - at, *last) ||
            !choose_entry(rewriter, *last, architecture, suffix, image->forces_ptx))
            return false;
        has_ptx |= (*last)->has_ptx || (*last)->has_lto;
    }
    return has_ptx ||
           td_refuse_without_ptx(rewriter, TD_OBSTACLE_NO_PTX, architecture, suffix ? suffix : "");
}

/* Tells whether the code may have a symbol of this name. In a cubin, names lie between zeros. */
static bool mentions(struct unit_code code, struct td_words name)
{
    const char *start = code.bytes, *end = start + code.unit->linked->bytes;
    size_t length = name.end - name.start;
    for (const char *at = start; (at = memmem(at, end - at, name.start, length)); at++)
        if (code.unit->linked->kind == TD_FATBIN_PTX ||
            (at != start && !at[-1] && at + length != end && !at[length]))
            return true;
    return false;
}

/* Reads the PTX that a unit's linked code was made from, if it has that. */
static bool read_unit(struct td_rewriter *rewriter, struct unit_code code, struct unit_text *text)
{
    const struct td_fatbin_entry *linked = code.unit->linked;
    *text = (struct unit_text){.entry = linked, .architecture = linked->architecture};
    if (linked->kind == TD_FATBIN_CUBIN) {
        text->architecture = td_cubin_virtual_architecture(code.bytes, linked->bytes);
        text->entry = NULL;
        for (uint32_t i = 0; i < code.unit->count; i++) {
            const struct td_fatbin_entry *each = &code.unit->entries[i];
            if (each->kind == TD_FATBIN_PTX && each->architecture == text->architecture &&
                !strcmp(td_fatbin_suffix(each), td_fatbin_suffix(linked)))
                text->entry = each;
        }
    }
    if (!text->entry)
        return true;
    TD_AUTO_FREE void *bytes = NULL;
    if (!td_accept_outcome(rewriter, td_fatbin_unpack(text->entry, &bytes)))
        return false;
    size_t length = strnlen(bytes, text->entry->bytes);
    char *kept = td_rewriter_allocate(rewriter, length, 1);
    if (!kept)
        return false;
    text->ptx = (struct td_words){memcpy(kept, bytes, length), kept + length};
    return td_read_module(rewriter, text->ptx, &text->module);
}

static bool refuse_unit_without_ptx(struct td_rewriter *rewriter, const struct td_unit *unit,
                                    uint32_t architecture)
{
    const char *suffix = td_fatbin_suffix(unit->linked);
    char remedy[sizeof rewriter->twin->remedy];
    snprintf(remedy, sizeof remedy,
             "build every source file with -gencode arch=compute_%u%s,code=compute_%u%s as well",
             architecture, suffix, architecture, suffix);
    td_refuse(rewriter, TD_OBSTACLE_LINKED,
              "a source file that may define it, or something that it uses, has no PTX for "
              "compute_%u%s",
              architecture, suffix);
    return refuse_link(rewriter, remedy);
}

static bool is_external(const struct td_ptx_symbol *symbol)
{
    return td_words_are(symbol->linkage, ".extern") ||
           (symbol->kind != TD_SYMBOL_VARIABLE && symbol->kind != TD_SYMBOL_SHARED &&
            !td_has_words(symbol->body));
}

static const struct td_ptx_symbol *definition_in(const struct unit_text *text, struct td_words name)
{
    const struct td_ptx_symbol *symbol = td_word_find(&text->module.by_name, name);
    return symbol && !is_external(symbol) ? symbol : NULL;
}

bool td_pick_unit(struct td_rewriter *rewriter, const struct td_image *image, uint32_t architecture,
                  const char *symbol, struct td_words *ptx)
{
    const struct td_unit *unread = NULL;
    uint32_t unread_architecture = 0;
    bool has_lto = false;
    if (!list_units(rewriter, image, architecture))
        return false;
    rewriter->loads_constants = architecture >= FIRST_ARCHITECTURE_THAT_LOADS_CONSTANTS;
    for (const struct td_unit *unit = rewriter->units; unit; unit = unit->next) {
        TD_AUTO_FREE void *bytes = NULL;
        struct unit_text text;
        has_lto |= unit->has_lto;
        if (!unit->linked || unit->has_lto)
            continue;
        if (!td_accept_outcome(rewriter, td_fatbin_unpack(unit->linked, &bytes)))
            return false;
        if (!mentions((struct unit_code){unit, bytes}, td_words_of(symbol)))
            continue;
        if (!read_unit(rewriter, (struct unit_code){unit, bytes}, &text))
            return false;
        if (!text.entry) {
            unread = unit;
            unread_architecture = text.architecture;
        } else if (definition_in(&text, td_words_of(symbol))) {
            rewriter->own_unit = unit;
            *ptx = text.ptx;
            return td_follow_options(rewriter, text.entry->options);
        }
    }
    if (unread)
        return refuse_unit_without_ptx(rewriter, unread, unread_architecture);
    return has_lto
               ? refuse_lto(rewriter)
               : td_refuse(rewriter, TD_OBSTACLE_NOT_UNDERSTOOD, "its module does not declare it");
}

static bool is_in_twin(const struct td_ptx_symbol *symbol)
{
    return symbol->kind != TD_SYMBOL_PRAGMA && (symbol->is_reached || symbol->function);
}

static bool is_private(const struct td_ptx_symbol *symbol)
{
    return !td_has_words(symbol->linkage);
}

/* The twin declares its shared memory itself, and only the definition tells what this is. */
static bool is_external_shared(const struct td_ptx_symbol *symbol)
{
    return symbol->kind == TD_SYMBOL_SHARED && is_external(symbol);
}

/* Tells whether it matters that another unit has a definition of the same name. */
static bool may_be_rivalled(const struct td_rewriter *rewriter, const struct td_ptx_symbol *symbol)
{
    if (!is_in_twin(symbol))
        return false;
    if (symbol->kind == TD_SYMBOL_VARIABLE && is_private(symbol))
        return !rewriter->twin->variables[symbol->variable].is_optional;
    if (symbol->function)
        return td_words_are(symbol->linkage, ".weak") ||
               (symbol->kind == TD_SYMBOL_KERNEL && is_private(symbol));
    /* The driver provides these two, unless the program has its own. */
    return td_words_among(symbol->name, "malloc free ") || is_external_shared(symbol);
}

/* Gives the next token that bears on what the code computes. */
static struct td_words next_of_code(struct td_tokens *tokens)
{
    while (td_words_are(tokens->token, ".loc")) {
        const char *end = memchr(tokens->token.end, '\n', tokens->limit - tokens->token.end);
        *tokens = td_tokens_of((struct td_words){end ? end : tokens->limit, tokens->limit});
    }
    return td_next_token(tokens);
}

/* Compilers number labels and frames through a whole unit: the 3 in $L__BB3_1 is the function's. */
static bool are_same_token(struct td_words a, struct td_words b)
{
    if (td_words_begin(a, "$L__") || td_words_begin(a, "__local_depot")) {
        for (; td_has_words(a) && td_has_words(b) && *a.start == *b.start && !isdigit(*a.start);
             a.start++)
            b.start++;
        while (td_has_words(a) && isdigit(*a.start))
            a.start++;
        while (td_has_words(b) && isdigit(*b.start))
            b.start++;
    }
    return a.end - a.start == b.end - b.start &&
           (!td_has_words(a) || !memcmp(a.start, b.start, a.end - a.start));
}

static bool are_same_code(struct td_words one, struct td_words other)
{
    struct td_tokens a = td_tokens_of(one), b = td_tokens_of(other);
    while (td_has_words(a.token) || td_has_words(b.token))
        if (!are_same_token(next_of_code(&a), next_of_code(&b)))
            return false;
    return true;
}

static struct td_words without_linkage(const struct td_ptx_symbol *symbol)
{
    return (struct td_words){symbol->space.start, symbol->text.end};
}

/*
 * The linker keeps any one of a template's or an inline function's copies. So where a unit has a
 * copy, it has to be the same, as does all that it may reach there.
 */
static bool accept_copy(struct td_rewriter *rewriter, const struct td_ptx_symbol *function,
                        const struct unit_text *text)
{
    struct td_rewriter others = {.twin = rewriter->twin};
    if (!td_follow_options(&others, text->entry->options))
        return false;
    bool is_same = rewriter->never_fuses == others.never_fuses &&
                   are_same_code(rewriter->module.target, text->module.target) &&
                   rewriter->module.is_debug == text->module.is_debug;
    for (const struct td_ptx_symbol *own = rewriter->module.symbols; own; own = own->next) {
        const struct td_ptx_symbol *other = is_in_twin(own) ? definition_in(text, own->name) : NULL;
        if (other && (own->function || is_private(own)))
            is_same = is_same && are_same_code(without_linkage(own), without_linkage(other));
    }
    if (is_same)
        return true;
    td_refuse(rewriter, TD_OBSTACLE_LINKED,
              "two source files have different code for %.*s, and the linker may have kept either",
              TD_WORDS(function->name));
    return refuse_link(rewriter, "instantiate or define that in one source file only");
}

static bool accept_rival(struct td_rewriter *rewriter, struct td_ptx_symbol *own,
                         const struct unit_text *text)
{
    const struct td_ptx_symbol *other = definition_in(text, own->name);
    if (!other)
        return true;
    if (own->function)
        return accept_copy(rewriter, own, text);
    if (own->kind == TD_SYMBOL_FUNCTION)
        return td_refuse(rewriter, TD_OBSTACLE_LINKED,
                         "it calls %.*s, which another source file defines", TD_WORDS(own->name));
    if (!is_external(own)) {
        td_refuse(rewriter, TD_OBSTACLE_LINKED,
                  "it uses %.*s, and two source files have a variable of that name",
                  TD_WORDS(own->name));
        return refuse_link(rewriter, "rename one of them");
    }
    if (!is_private(other) && other->kind == TD_SYMBOL_SHARED) {
        own->text = other->text;
        own->linkage = other->linkage;
        own->space = other->space;
    }
    return true;
}

static bool accept_unit(struct td_rewriter *rewriter, const struct td_unit *unit)
{
    TD_AUTO_FREE void *bytes = NULL;
    struct unit_text text = {0};
    for (struct td_ptx_symbol *own = rewriter->module.symbols; own; own = own->next) {
        if (!may_be_rivalled(rewriter, own))
            continue;
        if (unit->has_lto)
            return refuse_lto(rewriter);
        if (!unit->linked)
            return true;
        if (!bytes && !td_accept_outcome(rewriter, td_fatbin_unpack(unit->linked, &bytes)))
            return false;
        if (!mentions((struct unit_code){unit, bytes}, own->name))
            continue;
        if (!text.entry && !read_unit(rewriter, (struct unit_code){unit, bytes}, &text))
            return false;
        if (!text.entry)
            return refuse_unit_without_ptx(rewriter, unit, text.architecture);
        if (!accept_rival(rewriter, own, &text))
            return false;
    }
    return true;
}

bool td_accept_link(struct td_rewriter *rewriter)
{
    if (!rewriter->own_unit)
        return true;
    if (rewriter->copies_constants) {
        td_refuse(rewriter, TD_OBSTACLE_LINKED,
                  "it was compiled separately and adds a product with a __constant__ factor, which "
                  "a twin could round otherwise");
        return refuse_link(rewriter, "build it with --fmad=false, or without -rdc=true");
    }
    for (const struct td_unit *unit = rewriter->units; unit; unit = unit->next)
        if (unit != rewriter->own_unit && !accept_unit(rewriter, unit))
            return false;
    /* Shared memory that has no size and no definition is the launch's dynamic shared memory. */
    for (const struct td_ptx_symbol *each = rewriter->module.symbols; each; each = each->next)
        if (is_in_twin(each) && is_external_shared(each) && !td_words_contain(each->text, "[]"))
            return td_refuse(rewriter, TD_OBSTACLE_NOT_UNDERSTOOD,
                             "it uses %.*s, which its module's PTX does not define",
                             TD_WORDS(each->name));
    /* Each unit has its own $str, so the driver could give another's. */
    for (uint32_t i = 0; i < rewriter->twin->variable_count; i++)
        if (rewriter->twin->variables[i].is_optional)
            rewriter->twin->variables[i].name = 0;
    return true;
}
