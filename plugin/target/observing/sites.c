/*
 * This file tells what each instruction does to textures, surfaces and global memory. Only one with
 * an operand in square brackets can reach them. Each of those is a site, or is known to reach
 * nothing of the kind, or is counted as unnoted. So a new instruction is never missed in silence.
 */
#include "arithmetic.h"
#include "fetch_job.h"
#include "rewriter.h"

/* A site has room for so many handles, unless it can have only one. */
#define HANDLES_OF_A_TABLE 512
#define FETCHED_CHANNELS 4

static const struct ptx_geometry {
    const char *modifier;
    uint8_t shape, axes;
    bool is_layered;
} geometries[] = {
    {".1d ", TD_FETCH_1D, 1, false},
    {".2d ", TD_FETCH_2D, 2, false},
    {".3d ", TD_FETCH_3D, 3, false},
    {".cube ", TD_FETCH_CUBE, 3, false},
    {".a1d ", TD_FETCH_1D_LAYERED, 1, true},
    {".a2d ", TD_FETCH_2D_LAYERED, 2, true},
    {".acube ", TD_FETCH_CUBE_LAYERED, 3, true},
};

static const struct {
    const char *names;
    uint8_t type;
} types[] = {
    {".u8 ", TD_TYPE_UINT8},           {".s8 ", TD_TYPE_INT8},
    {".u16 ", TD_TYPE_UINT16},         {".s16 ", TD_TYPE_INT16},
    {".u32 ", TD_TYPE_UINT32},         {".s32 ", TD_TYPE_INT32},
    {".u64 ", TD_TYPE_UINT64},         {".s64 ", TD_TYPE_INT64},
    {".f16 .f16x2 ", TD_TYPE_FLOAT16}, {".bf16 .bf16x2 ", TD_TYPE_BFLOAT16},
    {".f32 ", TD_TYPE_FLOAT32},        {".f64 ", TD_TYPE_FLOAT64},
};

void td_leave_unnoted(struct td_twin *twin, uint32_t unnoted, struct td_words cause)
{
    if (!twin->unnoted)
        snprintf(twin->unnoted_by, sizeof twin->unnoted_by, "%.*s", TD_WORDS(cause));
    twin->unnoted |= unnoted;
}

static uint32_t type_of(struct td_words token)
{
    for (size_t i = 0; i < TD_COUNT(types); i++)
        if (td_words_among(token, types[i].names))
            return types[i].type;
    return TD_TYPE_UNKNOWN;
}

/* The first type among the modifiers is the value's. A fetch has a second, for its coordinates. */
static void read_types(const struct td_statement *statement, struct td_site *site)
{
    uint32_t length = 1, bytes = 0, packed = 1;
    for (struct td_tokens tokens = td_tokens_of(statement->modifiers);
         td_has_words(tokens.token);) {
        struct td_words token = td_next_token(&tokens);
        if (td_words_among(token, ".v2 .v4 .v8 ")) {
            length = token.end[-1] - '0';
        } else if (bytes && td_bytes_of_ptx_type(token)) {
            site->coordinate_type = type_of(token);
        } else if (!bytes && (bytes = td_bytes_of_ptx_type(token))) {
            site->format.type = type_of(token);
            packed = td_words_contain(token, "x2") ? 2 : 1;
        }
    }
    site->format.channels = length * packed;
    site->bytes = length * bytes;
}

/* Gives what is in the square brackets of one of the operands, or no words. */
static struct td_words bracketed(const struct td_statement *statement, uint32_t index)
{
    struct td_words operand = td_item_of(statement->operands, index);
    return td_words_begin(operand, "[") ? td_inside(operand, '[') : (struct td_words){0};
}

/* Reads "[handle, {layer, x, y}]". */
static bool read_coordinates(const struct td_statement *statement, struct td_words operand,
                             struct td_ptx_site *found)
{
    const struct ptx_geometry *geometry = geometries;
    while (!td_has_modifier(statement, geometry->modifier))
        if (++geometry == geometries + TD_COUNT(geometries))
            return false;
    found->site.shape = geometry->shape;
    found->site.axes = geometry->axes;
    found->subject = td_item_of(operand, 0);
    struct td_words list = td_inside(td_item_of(operand, 1), '{');
    if (geometry->is_layered)
        found->at[TD_NOTED_LAYER] = td_item_of(list, 0);
    for (uint32_t axis = 0; axis < geometry->axes; axis++)
        found->at[axis] = td_item_of(list, geometry->is_layered + axis);
    /* A third item would mean that the second is a sampler. */
    return td_has_words(found->at[geometry->axes - 1]) && !td_has_words(td_item_of(operand, 2));
}

static uint32_t used_channels(const struct td_ptx_function *function,
                              const struct td_statement *statement)
{
    struct td_words results = td_inside(td_item_of(statement->operands, 0), '{');
    uint32_t mask = 0, width = td_has_modifier(statement, ".f16x2 ") ? 2 : 1;
    for (uint32_t i = 0; i < FETCHED_CHANNELS; i++) {
        struct td_words result = td_item_of(results, i / width);
        const struct td_ptx_name *name = td_name_at(function, result);
        /* A register's own declaration is a mention too. */
        if (name && name->mentions > name->settings + name->is_register)
            mask |= 1U << i;
    }
    return mask;
}

static bool read_fetch(const struct td_statement *statement, struct td_ptx_site *found)
{
    static const char *const components[] = {".r ", ".g ", ".b ", ".a "};
    struct td_site *site = &found->site;
    if (!read_coordinates(statement, bracketed(statement, 1), found) ||
        (site->coordinate_type != TD_TYPE_FLOAT32 && site->coordinate_type != TD_TYPE_INT32))
        return false;
    site->bytes = 0;
    if (td_words_are(statement->opcode, "tld4")) {
        site->kind = TD_SITE_GATHER;
        site->shape = site->shape == TD_FETCH_2D ? TD_FETCH_GATHER : site->shape;
        for (uint32_t i = 0; i < TD_COUNT(components); i++)
            site->component = td_has_modifier(statement, components[i]) ? i : site->component;
    } else if (site->shape == TD_FETCH_1D && site->coordinate_type == TD_TYPE_INT32) {
        site->shape = TD_FETCH_LINEAR;
    }
    uint32_t next = 2;
    if (td_has_modifier(statement, ".level ")) {
        site->level_mode = TD_LEVEL_GIVEN;
        found->at[TD_NOTED_LEVEL] = td_item_of(statement->operands, next++);
        if (!td_has_words(found->at[TD_NOTED_LEVEL]))
            return false;
    } else if (td_has_modifier(statement, ".grad ")) {
        site->level_mode = TD_LEVEL_GRADIENT;
        for (uint32_t i = 0; i < TD_GRADIENT_VALUES; i += TD_GRADIENT_AXES) {
            struct td_words list = td_inside(td_item_of(statement->operands, next++), '{');
            for (uint32_t axis = 0; axis < site->axes; axis++)
                if (!td_has_words(found->gradients[i + axis] = td_item_of(list, axis)))
                    return false;
        }
    }
    if (td_words_begin(td_item_of(statement->operands, next), "{"))
        site->flags |= TD_SITE_HAS_OFFSET;
    return true;
}

static bool read_surface_access(const struct td_statement *statement, struct td_ptx_site *found)
{
    struct td_site *site = &found->site;
    bool reads = td_words_are(statement->opcode, "suld");
    site->kind = reads                                     ? TD_SITE_SURFACE_READ
                 : td_words_are(statement->opcode, "sust") ? TD_SITE_SURFACE_WRITE
                                                           : TD_SITE_SURFACE_ATOMIC;
    site->coordinate_type = TD_TYPE_INT32;
    site->boundary = td_has_modifier(statement, ".zero ")    ? TD_BOUNDARY_ZERO
                     : td_has_modifier(statement, ".clamp ") ? TD_BOUNDARY_CLAMP
                                                             : TD_BOUNDARY_TRAP;
    site->flags = td_has_modifier(statement, ".p ") ? TD_SITE_FORMATTED : 0;
    return site->bytes && read_coordinates(statement, bracketed(statement, reads), found);
}

static bool read_query(const struct td_statement *statement, struct td_ptx_site *found)
{
    bool is_of_texture = td_words_are(statement->opcode, "txq");
    found->site =
        (struct td_site){.kind = is_of_texture ? TD_SITE_TEXTURE_QUERY : TD_SITE_SURFACE_QUERY};
    found->subject = bracketed(statement, 1);
    return true;
}

static bool read_memory_access(const struct td_statement *statement, struct td_ptx_site *found)
{
    struct td_site *site = &found->site;
    site->kind = td_words_among(statement->opcode, "ld ldu ") ? TD_SITE_LOAD
                 : td_words_are(statement->opcode, "st")      ? TD_SITE_STORE
                                                              : TD_SITE_ATOMIC;
    found->subject = bracketed(statement, !td_words_among(statement->opcode, "st red "));
    found->is_generic = !td_has_modifier(statement, ".global ");
    if (site->kind == TD_SITE_ATOMIC ||
        td_has_modifier(statement, ".volatile .cv .relaxed .acquire .release "))
        site->flags = TD_SITE_SYNCHRONISES;
    return site->bytes;
}

/* Reads "cp.async [to], [from], BYTES, READ", unless a register says how much is read. */
static bool read_copy(const struct td_statement *statement, struct td_ptx_site *found)
{
    uint32_t last = 3 + td_has_modifier(statement, "cache_hint ");
    struct td_tokens size = td_tokens_of(td_item_of(
        statement->operands, td_has_words(td_item_of(statement->operands, last)) ? 3 : 2));
    uint64_t bytes = 0;
    if (!td_take_number(&size, &bytes) || td_has_words(size.token) || !bytes || bytes > UINT8_MAX)
        return false;
    found->site = (struct td_site){.kind = TD_SITE_LOAD, .format.channels = 1, .bytes = bytes};
    found->subject = bracketed(statement, 1);
    return true;
}

/* Gives the enum td_unnoted of an instruction that has an address, and is no site. */
static uint32_t unnoted_of(const struct td_statement *statement)
{
    struct td_words modifiers = statement->modifiers;
    if (td_words_among(statement->opcode, "prefetch prefetchu applypriority createpolicy fence "
                                          "ldmatrix stmatrix mbarrier tcgen05 ") ||
        td_has_modifier(statement, ".prefetch .arrive "))
        return 0;
    if (td_has_modifier(statement, ".shared ") && !td_has_modifier(statement, ".global "))
        return 0;
    /* A copy names the space that it writes, and then the one that it reads. */
    bool copies_to_shared = td_words_are(statement->opcode, "cp") &&
                            (td_words_contain(modifiers, ".shared.global") ||
                             td_words_contain(modifiers, ".shared::cta.global") ||
                             td_words_contain(modifiers, ".shared::cluster.global"));
    if (copies_to_shared ||
        (td_words_are(statement->opcode, "wmma") && td_has_modifier(statement, ".load ")))
        return TD_UNNOTED_READS;
    return TD_UNNOTED_READS | TD_UNNOTED_WRITES;
}

/* Whether the words are a name or a number and, if `may_add`, then "+8" or "+-8". */
static bool is_simple(struct td_words words, bool may_add)
{
    struct td_tokens tokens = td_tokens_of(words);
    uint64_t number;
    if (!td_take_number(&tokens, &number) && !td_is_name(td_next_token(&tokens)))
        return false;
    if (may_add && td_take_token(&tokens, "+")) {
        td_take_token(&tokens, "-");
        if (!td_take_number(&tokens, &number))
            return false;
    }
    return !td_has_words(tokens.token);
}

static enum td_origin origin_of(const struct td_ptx_function *function, struct td_words operand)
{
    const struct td_ptx_name *name = td_name_at(function, operand);
    return name ? name->origin : TD_ORIGIN_UNKNOWN;
}

/* Knowing where a value comes from saves room for handles, and the sites of local variables. */
static void follow_value(const struct td_ptx_function *function,
                         const struct td_statement *statement)
{
    struct td_ptx_name *result = td_name_at(function, td_result_of(statement));
    if (!result || result->settings != 1 || td_has_words(statement->guard))
        return;
    struct td_words source = td_item_of(statement->operands, 1);
    const struct td_ptx_name *base = td_name_at(function, td_inside(source, '['));
    if (td_words_are(statement->opcode, "ld")) {
        if (td_has_modifier(statement, ".const ") ? statement->symbol != NULL
                                                  : base && base->is_kernel_parameter)
            result->origin = TD_ORIGIN_UNIFORM;
    } else if (td_words_are(statement->opcode, "cvta")) {
        if (td_has_modifier(statement, ".local .shared ") && !td_has_modifier(statement, ".to "))
            result->origin = TD_ORIGIN_PRIVATE;
    } else if (td_words_are(statement->opcode, "mov") ||
               (td_words_are(statement->opcode, "add") &&
                !td_is_name(td_item_of(statement->operands, 2)))) {
        result->origin = origin_of(function, source);
    }
}

static void count_settings(const struct td_ptx_function *function,
                           const struct td_statement *statement)
{
    for (struct td_tokens tokens = td_tokens_of(td_result_of(statement));
         td_has_words(tokens.token);) {
        struct td_ptx_name *name = td_word_find(&function->names, td_next_token(&tokens));
        if (name)
            name->settings++;
    }
}

static bool add_site(struct td_rewriter *rewriter, const struct td_ptx_function *function,
                     struct td_statement *statement, struct td_ptx_site found)
{
    const struct td_ptx_name *base = td_name_at(function, found.subject);
    if (!is_simple(found.subject, !td_site_has_handle(&found.site)))
        return false;
    if (base && base->is_variable && !statement->symbol)
        return found.is_generic && !base->is_register;
    if (found.is_generic && origin_of(function, found.subject) == TD_ORIGIN_PRIVATE)
        return true;
    if (td_site_has_handle(&found.site))
        found.handles =
            origin_of(function, found.subject) == TD_ORIGIN_UNIFORM ? 1 : HANDLES_OF_A_TABLE;
    /* Without optimisation, every channel is stored whether it is used or not. */
    if (found.site.kind <= TD_SITE_GATHER && !rewriter->module.is_debug)
        found.site.mask = used_channels(function, statement);
    if ((statement->site = td_rewriter_allocate(rewriter, 1, sizeof found)))
        *statement->site = found;
    return statement->site;
}

static bool read_access(struct td_rewriter *rewriter, const struct td_ptx_function *function,
                        struct td_statement *statement)
{
    struct td_words opcode = statement->opcode;
    struct td_ptx_site found = {0};
    bool is_site;
    read_types(statement, &found.site);
    if (td_words_among(opcode, "tex tld4 ")) {
        is_site = read_fetch(statement, &found);
    } else if (td_words_among(opcode, "suld sust sured ")) {
        is_site = read_surface_access(statement, &found);
    } else if (td_words_among(opcode, "txq suq ")) {
        is_site = read_query(statement, &found);
    } else if (td_words_among(opcode, "ld ldu st atom red ") &&
               !td_has_modifier(statement, ".async .bulk ")) {
        if (td_has_modifier(statement, ".param .local .shared .const "))
            return true;
        is_site = read_memory_access(statement, &found);
    } else if (td_words_are(opcode, "cp") && td_has_modifier(statement, ".ca .cg ") &&
               read_copy(statement, &found)) {
        is_site = true;
    } else {
        uint32_t unnoted = unnoted_of(statement);
        if (unnoted)
            td_leave_unnoted(rewriter->twin, unnoted,
                             (struct td_words){opcode.start, statement->modifiers.end});
        return true;
    }
    return is_site && add_site(rewriter, function, statement, found);
}

bool td_find_sites(struct td_rewriter *rewriter, struct td_ptx_function *function)
{
    struct td_statement *end = function->statements + function->count;
    for (struct td_statement *each = function->statements; each < end; each++)
        count_settings(function, each);
    for (struct td_statement *each = function->statements; each < end; each++) {
        if (td_words_contain(each->operands, "[") && !read_access(rewriter, function, each))
            return td_refuse_text(rewriter, each->text);
        follow_value(function, each);
    }
    return true;
}
