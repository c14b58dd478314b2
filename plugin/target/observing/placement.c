/*
 * This file picks where each site calls the noting code.
 *
 * A `mul` and an `add` with no rounding modifier may be fused into one instruction, which rounds
 * once. ptxas mostly does that inside a basic block, and a call, a branch or even a predicated
 * store ends the block. Noting between the two would therefore change the last bit of the result.
 *
 * So a site's operands are copied where it stands, and the call waits for the first "quiet" place
 * from there on: one that lies between no product and a sum that takes it. There always is one in
 * the same block, at the latest after its last sum.
 *
 * There is one exception to the rule of blocks. A product with a factor in constant memory is fused
 * into sums in any block, also across calls, and equal products of constants are merged first.
 * Where a value from constant memory reaches such a product, the twin has to read it from there
 * too.
 */
#include "arithmetic.h"
#include "rewriter.h"

/* Values that take more passes than this to follow are assumed to matter. */
#define MOST_PASSES 16

/* An approximate division or function may end in a multiplication, which is fused as well. */
static bool makes_product(const struct td_statement *statement)
{
    return (td_is_unrounded(statement) && td_words_are(statement->opcode, "mul")) ||
           td_has_modifier(statement, ".approx .full ");
}

static bool passes_product(const struct td_statement *statement)
{
    return td_words_among(statement->opcode, "mov neg cvt selp ");
}

static bool is_sum(const struct td_statement *statement)
{
    return td_words_among(statement->opcode, "add sub ") && td_is_unrounded(statement);
}

static struct td_words sources_of(const struct td_statement *statement)
{
    return (struct td_words){td_result_of(statement).end, statement->operands.end};
}

static bool ends_block(const struct td_ptx_function *function, const struct td_statement *statement)
{
    if (statement->kind == TD_STATEMENT_LABEL)
        return td_name_at(function, statement->opcode)->mentions > 1;
    return td_words_among(statement->opcode, "bra brx call ret exit trap ");
}

/* Gives 1 more than the index of the earliest product that the words hold, from `block` on, or 0.
 */
static uint32_t earliest_product(const struct td_ptx_function *function, struct td_words words,
                                 uint32_t block)
{
    uint32_t earliest = 0;
    for (struct td_tokens tokens = td_tokens_of(words); td_has_words(tokens.token);) {
        const struct td_ptx_name *name = td_word_find(&function->names, td_next_token(&tokens));
        if (name && name->product_at > block && (!earliest || name->product_at < earliest))
            earliest = name->product_at;
    }
    return earliest;
}

static void set_product(const struct td_ptx_function *function, struct td_words words,
                        uint32_t product_at)
{
    for (struct td_tokens tokens = td_tokens_of(words); td_has_words(tokens.token);) {
        struct td_ptx_name *name = td_word_find(&function->names, td_next_token(&tokens));
        if (name)
            name->product_at = product_at;
    }
}

/* Sets `last_sums[i + 1]` to the index of the last sum that takes the product of statement i. */
static void find_sums(const struct td_ptx_function *function, uint32_t *last_sums)
{
    for (uint32_t i = 0, block = 0; i < function->count; i++) {
        const struct td_statement *statement = &function->statements[i];
        struct td_words result = td_result_of(statement);
        if (ends_block(function, statement)) {
            block = i;
            continue;
        }
        if (!td_has_words(result))
            continue;
        uint32_t made = 0;
        for (struct td_tokens tokens = td_tokens_of(sources_of(statement));
             td_has_words(tokens.token);) {
            uint32_t taken = earliest_product(function, td_next_token(&tokens), block);
            if (taken && is_sum(statement))
                last_sums[taken] = i;
            else if (taken && passes_product(statement))
                made = made ? td_min(made, taken) : taken;
        }
        if (makes_product(statement))
            made = i + 1;
        uint32_t kept =
            td_has_words(statement->guard) ? earliest_product(function, result, block) : 0;
        set_product(function, result, kept && (!made || kept < made) ? kept : made);
    }
}

/* Follows values from constant memory through one instruction. Returns whether any went further. */
static bool follow_constants(struct td_rewriter *rewriter, const struct td_ptx_function *function,
                             const struct td_statement *statement)
{
    bool from_constants = td_has_modifier(statement, ".const "), is_product = false, spread = false;
    struct td_words result = td_result_of(statement);
    if (!td_has_words(result) || (!from_constants && td_words_contain(statement->operands, "[")))
        return false;
    for (struct td_tokens tokens = td_tokens_of(sources_of(statement));
         td_has_words(tokens.token);) {
        const struct td_ptx_name *name = td_word_find(&function->names, td_next_token(&tokens));
        from_constants |= name && name->from_constants;
        is_product |= name && name->is_constant_product;
    }
    rewriter->copies_constants |= is_product && is_sum(statement);
    is_product =
        (is_product && passes_product(statement)) || (from_constants && makes_product(statement));
    for (struct td_tokens tokens = td_tokens_of(result); td_has_words(tokens.token);) {
        struct td_ptx_name *name = td_word_find(&function->names, td_next_token(&tokens));
        if (!name)
            continue;
        spread |= from_constants > name->from_constants || is_product > name->is_constant_product;
        name->from_constants |= from_constants;
        name->is_constant_product |= is_product;
    }
    return spread;
}

static void find_constant_products(struct td_rewriter *rewriter,
                                   const struct td_ptx_function *function)
{
    bool spread = true;
    for (uint32_t pass = 0; spread && !rewriter->copies_constants; pass++) {
        spread = false;
        for (uint32_t i = 0; i < function->count; i++)
            spread |= follow_constants(rewriter, function, &function->statements[i]);
        rewriter->copies_constants |= pass == MOST_PASSES;
    }
}

bool td_place_noting(struct td_rewriter *rewriter, struct td_ptx_function *function)
{
    uint32_t *last_sums = td_rewriter_allocate(rewriter, function->count + 1, sizeof *last_sums);
    if (!last_sums)
        return false;
    if (!rewriter->module.is_debug && !rewriter->never_fuses) {
        find_sums(function, last_sums);
        find_constant_products(rewriter, function);
    }
    for (uint32_t i = 0, quiet = 0; i < function->count; i++) {
        if (last_sums[i])
            quiet = td_max(quiet, last_sums[i] + 1);
        function->statements[i].is_quiet = quiet <= i;
    }
    return true;
}
