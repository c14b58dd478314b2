/*
 * This file follows a kernel to the functions and the variables that it reaches. It refuses what a
 * twin could not do as the original does, and lists the twin's sites.
 */
#include "arithmetic.h"
#include "rewriter.h"

/* This bounds our own stack. */
#define DEEPEST_CALL 256
/* A library's function with more sites than this has one set for all of its callers. */
#define MOST_SITES_PER_CALL 32

static bool reach_function(struct td_rewriter *rewriter, struct td_ptx_symbol *symbol,
                           uint32_t depth);

static bool is_compilers_constant(const struct td_ptx_symbol *symbol)
{
    static const char *const prefixes[] = {"$str", "_$_str", "__unnamed_", "__cudart_",
                                           "__const_$"};
    for (size_t i = 0; i < TD_COUNT(prefixes); i++)
        if (td_words_begin(symbol->name, prefixes[i]))
            return symbol->has_plain_value;
    return false;
}

static bool reach_variable(struct td_rewriter *rewriter, const struct td_statement *statement)
{
    struct td_ptx_symbol *symbol = statement->symbol;
    struct td_twin *twin = rewriter->twin;
    bool takes_address = td_words_among(statement->opcode, "mov cvta ") &&
                         td_has_modifier(statement, ".u64 .b64 .s64 ");
    if (statement->site ? statement->site->subject.start != statement->reference.start ||
                              td_site_has_handle(&statement->site->site)
                        : !takes_address && !td_words_contain(statement->operands, "["))
        return td_refuse_text(rewriter, statement->text);
    if (symbol->is_reached)
        return true;
    if (twin->variable_count == TD_MOST_TWIN_VARIABLES)
        return td_refuse(rewriter, TD_OBSTACLE_TOO_LARGE, "it uses more than %d variables",
                         TD_MOST_TWIN_VARIABLES);
    symbol->is_reached = true;
    symbol->variable = twin->variable_count++;
    twin->variables[symbol->variable] = (struct td_twin_variable){
        td_rewriter_add_name(rewriter, symbol->name), is_compilers_constant(symbol), false};
    return true;
}

/* The driver provides a few functions to every module. */
static bool reach_external(struct td_rewriter *rewriter, struct td_ptx_symbol *symbol)
{
    struct td_words name = symbol->name;
    if (td_words_begin(name, "cuda") || td_words_begin(name, "__cudaCDP"))
        return td_refuse(rewriter, TD_OBSTACLE_DEVICE_LAUNCH,
                         "it calls the device's own runtime (%.*s)", TD_WORDS(name));
    if (!td_words_among(name, "vprintf malloc free __assertfail "))
        return td_refuse(rewriter, TD_OBSTACLE_LINKED, "it calls %.*s, which another %s defines",
                         TD_WORDS(name), rewriter->own_unit ? "source file" : "module");
    /* A string to print may lie anywhere. The others touch nothing that the host has made. */
    if (td_words_are(name, "vprintf"))
        td_leave_unnoted(rewriter->twin, TD_UNNOTED_READS, td_words_of("printf"));
    symbol->is_reached = true;
    return true;
}

static bool reach_from(struct td_rewriter *rewriter, struct td_ptx_function *function,
                       const struct td_statement *statement, uint32_t depth)
{
    struct td_ptx_symbol *symbol = statement->symbol;
    bool is_call =
        statement->kind == TD_STATEMENT_INSTRUCTION && td_words_are(statement->opcode, "call");
    if (is_call && (!symbol || symbol->kind != TD_SYMBOL_FUNCTION) &&
        !(symbol && symbol->kind == TD_SYMBOL_OTHER))
        return td_refuse(rewriter, TD_OBSTACLE_FUNCTION_POINTERS,
                         "it calls through a function pointer");
    if (!symbol)
        return true;
    switch (symbol->kind) {
    case TD_SYMBOL_VARIABLE:
        return reach_variable(rewriter, statement);
    case TD_SYMBOL_KERNEL:
        return td_refuse(rewriter, TD_OBSTACLE_DEVICE_LAUNCH, "it launches %.*s from the device",
                         TD_WORDS(symbol->name));
    case TD_SYMBOL_FUNCTION:
        if (!is_call)
            return td_refuse(rewriter, TD_OBSTACLE_FUNCTION_POINTERS,
                             "it takes the address of %.*s", TD_WORDS(symbol->name));
        if (!td_has_words(symbol->body))
            return reach_external(rewriter, symbol);
        function->calls = true;
        return reach_function(rewriter, symbol, depth + 1);
    default:
        return td_refuse(rewriter, TD_OBSTACLE_UNSUPPORTED,
                         "it uses %.*s, a reference or an alias that only its own module has",
                         TD_WORDS(symbol->name));
    }
}

static bool is_supported(struct td_rewriter *rewriter, const struct td_statement *statement)
{
    if (statement->kind != TD_STATEMENT_INSTRUCTION)
        return true;
    /* A twin's registers and frames are larger, and its constants are in global memory. */
    if (td_words_among(statement->opcode, "setmaxnreg alloca ") ||
        (td_has_modifier(statement, ".const ") &&
         (!td_words_among(statement->opcode, "ld cvta ") ||
          (td_words_are(statement->opcode, "cvta") && td_has_modifier(statement, ".u32 ")))))
        return td_refuse(rewriter, TD_OBSTACLE_UNSUPPORTED, "it has the instruction %.*s%.*s",
                         TD_WORDS(statement->opcode), TD_WORDS(statement->modifiers));
    return true;
}

static const struct td_ptx_function *callee_with_sites(const struct td_statement *statement)
{
    const struct td_ptx_function *callee = statement->symbol ? statement->symbol->function : NULL;
    return callee && callee->has_sites_per_call && callee->sites ? callee : NULL;
}

static bool is_users(struct td_ptx_line line)
{
    return line.file && !line.file->is_library;
}

static void list_sites(struct td_rewriter *rewriter, const struct td_ptx_function *function,
                       struct td_ptx_line caller)
{
    struct td_twin *twin = rewriter->twin;
    for (uint32_t i = 0; i < function->count; i++) {
        const struct td_statement *statement = &function->statements[i];
        struct td_ptx_line line =
            is_users(statement->line) || !caller.file ? statement->line : caller;
        if (callee_with_sites(statement))
            list_sites(rewriter, callee_with_sites(statement), line);
        if (!statement->site)
            continue;
        struct td_site *site = &twin->sites[twin->layout.sites++];
        *site = statement->site->site;
        rewriter->wanted_pairs += statement->site->handles;
        if (!line.file || !line.number)
            continue;
        if (!line.file->name)
            line.file->name = td_rewriter_add_name(rewriter, line.file->path);
        site->file = line.file->name;
        site->line = line.number;
    }
}

static bool number_sites(struct td_rewriter *rewriter, struct td_ptx_function *function)
{
    /* With -G, what has no lines at all is the compiler's own, such as the atomic functions. */
    bool has_library_lines = rewriter->module.is_debug, has_users_lines = false;
    for (uint32_t i = 0; i < function->count; i++) {
        struct td_statement *statement = &function->statements[i];
        const struct td_ptx_function *callee = callee_with_sites(statement);
        statement->first_site = function->sites;
        function->sites += callee ? callee->sites : statement->site != NULL;
        if (function->sites + rewriter->twin->layout.sites > TD_MOST_SITES)
            return td_refuse(rewriter, TD_OBSTACLE_TOO_LARGE,
                             "more than %d of its instructions reach memory", TD_MOST_SITES);
        has_library_lines |= statement->line.file && statement->line.file->is_library;
        has_users_lines |= is_users(statement->line);
    }
    function->has_sites_per_call = function->symbol->kind == TD_SYMBOL_FUNCTION &&
                                   has_library_lines && !has_users_lines &&
                                   function->sites <= MOST_SITES_PER_CALL;
    function->first_site = rewriter->twin->layout.sites;
    if (!function->has_sites_per_call)
        list_sites(rewriter, function, (struct td_ptx_line){0});
    return true;
}

static bool reach_function(struct td_rewriter *rewriter, struct td_ptx_symbol *symbol,
                           uint32_t depth)
{
    /* The program has chosen its stack's size for its own frames, and a twin's are larger. */
    if (symbol->function)
        return symbol->function->is_read ||
               td_refuse(rewriter, TD_OBSTACLE_UNSUPPORTED, "it calls %.*s recursively",
                         TD_WORDS(symbol->name));
    if (depth > DEEPEST_CALL)
        return td_refuse(rewriter, TD_OBSTACLE_TOO_LARGE, "its calls are more than %d deep",
                         DEEPEST_CALL);
    struct td_ptx_function *function = td_rewriter_allocate(rewriter, 1, sizeof *function);
    if (!function)
        return false;
    function->symbol = symbol;
    symbol->function = function;
    if (!td_read_statements(rewriter, function) || !td_find_sites(rewriter, function))
        return false;
    for (uint32_t i = 0; i < function->count; i++)
        if (!is_supported(rewriter, &function->statements[i]) ||
            !reach_from(rewriter, function, &function->statements[i], depth))
            return false;
    function->is_read = true;
    *rewriter->functions_end = function;
    rewriter->functions_end = &function->next;
    return number_sites(rewriter, function) && td_place_noting(rewriter, function);
}

bool td_stays_constant(const struct td_rewriter *rewriter, const struct td_ptx_symbol *symbol)
{
    return rewriter->copies_constants && td_words_are(symbol->space, ".const");
}

bool td_reach_kernel(struct td_rewriter *rewriter)
{
    rewriter->functions_end = &rewriter->functions;
    if (!reach_function(rewriter, rewriter->kernel, 0))
        return false;
    for (const struct td_ptx_symbol *each = rewriter->module.symbols; each; each = each->next) {
        struct td_twin_variable *variable = &rewriter->twin->variables[each->variable];
        if (each->is_reached && td_stays_constant(rewriter, each))
            variable->is_copied = !variable->is_optional;
    }
    return true;
}
