/* This file takes an instruction's modifiers and operands apart. */
#include "rewriter.h"

bool td_has_modifier(const struct td_statement *statement, const char *list)
{
    for (struct td_tokens tokens = td_tokens_of(statement->modifiers); td_has_words(tokens.token);)
        if (td_words_among(td_next_token(&tokens), list))
            return true;
    return false;
}

/* Gives the change in the depth of brackets. */
static int nesting_of(struct td_words token)
{
    char first = *token.start;
    return (first == '(' || first == '[' || first == '{') -
           (first == ')' || first == ']' || first == '}');
}

struct td_words td_item_of(struct td_words list, uint32_t index)
{
    struct td_words item = {0};
    struct td_tokens tokens = td_tokens_of(list);
    for (int depth = 0; td_has_words(tokens.token);) {
        struct td_words token = td_next_token(&tokens);
        depth += nesting_of(token);
        if (!depth && *token.start == ',') {
            if (!index--)
                break;
        } else if (!index) {
            item = (struct td_words){item.start ? item.start : token.start, token.end};
        }
    }
    return item;
}

struct td_words td_inside(struct td_words words, char bracket)
{
    if (!td_has_words(words) || *words.start != bracket)
        return words;
    struct td_tokens tokens = td_tokens_of((struct td_words){words.start + 1, words.end});
    struct td_words inside = {tokens.token.start, tokens.token.start};
    for (int depth = 1; td_has_words(tokens.token) && (depth += nesting_of(tokens.token));)
        inside.end = td_next_token(&tokens).end;
    return inside;
}

struct td_ptx_name *td_name_at(const struct td_ptx_function *function, struct td_words words)
{
    return td_word_find(&function->names, td_tokens_of(words).token);
}

struct td_words td_result_of(const struct td_statement *statement)
{
    struct td_words first = td_item_of(statement->operands, 0);
    bool has_none = td_words_begin(first, "[") || td_words_are(statement->opcode, "bra");
    return has_none ? (struct td_words){0} : first;
}

bool td_is_unrounded(const struct td_statement *statement)
{
    return statement->kind == TD_STATEMENT_INSTRUCTION &&
           td_words_among(statement->opcode, "mul add sub ") &&
           td_has_modifier(statement, ".f32 .f64 .f16 .f16x2 .bf16 .bf16x2 .f32x2 ") &&
           !td_has_modifier(statement, ".rn .rz .rm .rp ");
}
