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
 * There are two exceptions to the rule of blocks:
 *
 * - A product with a factor in constant memory is fused into sums in any block, also across calls,
 *   and equal products of constants are merged first. Where a value from constant memory reaches
 *   such a product, the twin has to read it from there too. But from sm_90 on, separately compiled
 *   code treats such a value like one from global memory, and there the twin must not have copies.
 *   Before sm_90 such code does now the one and now the other, so units.c refuses the kernel.
 * - Unrolling a loop puts one turn's product in the same block as the next turn's sum, and ptxas
 *   does not unroll a loop with calls in the same way. Such a kernel is refused.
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

/* A product that anything but a sum takes is never fused. `loop` marks the names of this loop. */
static void mark_other_uses(const struct td_ptx_function *function,
                            const struct td_statement *statement, uint32_t loop)
{
    if (is_sum(statement) || passes_product(statement))
        return;
    struct td_words uses =
        td_has_words(td_result_of(statement)) ? sources_of(statement) : statement->operands;
    for (struct td_tokens tokens = td_tokens_of(uses); td_has_words(tokens.token);) {
        struct td_ptx_name *name = td_word_find(&function->names, td_next_token(&tokens));
        if (name)
            name->other_use_in = loop;
    }
}

/* Follows the products of a loop's first turn. Returns whether the statement takes one. */
static bool carry(const struct td_ptx_function *function, const struct td_statement *statement,
                  uint32_t loop, bool is_first_turn)
{
    struct td_ptx_name *result = td_name_at(function, td_result_of(statement));
    bool takes = false;
    if (!result)
        return false;
    for (struct td_tokens tokens = td_tokens_of(sources_of(statement));
         td_has_words(tokens.token);) {
        const struct td_ptx_name *name = td_word_find(&function->names, td_next_token(&tokens));
        takes |= name && name->carried_in == loop && name->other_use_in != loop;
    }
    if ((is_first_turn && makes_product(statement)) || (takes && passes_product(statement)))
        result->carried_in = loop;
    else if (!td_has_words(statement->guard))
        result->carried_in = 0;
    return takes;
}

static bool may_fuse_across_turns(const struct td_ptx_function *function, uint32_t first,
                                  uint32_t last)
{
    const struct td_statement *statements = function->statements;
    bool has_sites = false;
    for (uint32_t i = first; i < last; i++) {
        if (td_words_begin(statements[i].text, ".pragma") &&
            td_words_contain(statements[i].text, "nounroll"))
            return false;
        has_sites |= statements[i].site != NULL;
        mark_other_uses(function, &statements[i], last);
    }
    for (uint32_t i = first; i < last; i++)
        carry(function, &statements[i], last, true);
    for (uint32_t i = first; has_sites && i < last; i++)
        if (carry(function, &statements[i], last, false) && is_sum(&statements[i]))
            return true;
    return false;
}

/* Looks at each loop that has no other inside it. */
static bool accept_loops(struct td_rewriter *rewriter, const struct td_ptx_function *function)
{
    for (uint32_t i = 0, last_loop = 0; i < function->count; i++) {
        const struct td_statement *statement = &function->statements[i];
        if (statement->kind == TD_STATEMENT_LABEL)
            td_name_at(function, statement->opcode)->label_at = i + 1;
        const struct td_ptx_name *target = td_words_are(statement->opcode, "bra")
                                               ? td_name_at(function, statement->operands)
                                               : NULL;
        if (!target || !target->label_at)
            continue;
        if (target->label_at > last_loop && may_fuse_across_turns(function, target->label_at, i)) {
            snprintf(rewriter->twin->remedy, sizeof rewriter->twin->remedy,
                     "build it with --fmad=false, or write that product as __fmul_rn");
            return td_refuse(rewriter, TD_OBSTACLE_UNSUPPORTED,
                             "it adds a product from a loop's previous turn, which a twin could "
                             "round otherwise");
        }
        last_loop = i;
    }
    return true;
}

bool td_place_noting(struct td_rewriter *rewriter, struct td_ptx_function *function)
{
    uint32_t *last_sums = td_rewriter_allocate(rewriter, function->count + 1, sizeof *last_sums);
    if (!last_sums)
        return false;
    if (!rewriter->module.is_debug && !rewriter->never_fuses) {
        find_sums(function, last_sums);
        if (!rewriter->loads_constants)
            find_constant_products(rewriter, function);
        if (!accept_loops(rewriter, function))
            return false;
    }
    for (uint32_t i = 0, quiet = 0; i < function->count; i++) {
        if (last_sums[i])
            quiet = td_max(quiet, last_sums[i] + 1);
        function->statements[i].is_quiet = quiet <= i;
    }
    return true;
}
