/*
 * This file picks where each site calls the noting code.
 *
 * A `mul` and an `add` with no rounding modifier may be fused into one instruction, which rounds
 * once. ptxas does that only inside a basic block, and a call, a branch or even a predicated store
 * ends the block. Noting between the two would therefore change the last bit of the result.
 *
 * So a site's operands are copied where it stands, and the call waits for the first "quiet" place
 * from there on: one that lies between no product and a sum that takes it. There always is one in
 * the same block, at the latest after its last sum.
 */
#include "arithmetic.h"
#include "rewriter.h"

/* An approximate division or function may end in a multiplication, which is fused as well. */
static bool makes_product(const struct td_statement *statement)
{
    return (td_is_unrounded(statement) && td_words_are(statement->opcode, "mul")) ||
           td_has_modifier(statement, ".approx .full ");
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
        for (struct td_tokens tokens =
                 td_tokens_of((struct td_words){result.end, statement->operands.end});
             td_has_words(tokens.token);) {
            uint32_t taken = earliest_product(function, td_next_token(&tokens), block);
            if (taken && td_words_among(statement->opcode, "add sub ") &&
                td_is_unrounded(statement))
                last_sums[taken] = i;
            else if (taken && td_words_among(statement->opcode, "mov neg cvt selp "))
                made = made ? td_min(made, taken) : taken;
        }
        if (makes_product(statement))
            made = i + 1;
        uint32_t kept =
            td_has_words(statement->guard) ? earliest_product(function, result, block) : 0;
        set_product(function, result, kept && (!made || kept < made) ? kept : made);
    }
}

bool td_place_noting(struct td_rewriter *rewriter, struct td_ptx_function *function)
{
    uint32_t *last_sums = td_rewriter_allocate(rewriter, function->count + 1, sizeof *last_sums);
    if (!last_sums)
        return false;
    if (!rewriter->module.is_debug && !rewriter->never_fuses)
        find_sums(function, last_sums);
    for (uint32_t i = 0, quiet = 0; i < function->count; i++) {
        if (last_sums[i])
            quiet = td_max(quiet, last_sums[i] + 1);
        function->statements[i].is_quiet = quiet <= i;
    }
    return true;
}
