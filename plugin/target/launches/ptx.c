/*
 * This file reads a kernel's parameters from its declaration in PTX:
 *
 *     .entry NAME(.param .u64 a, .param .align 8 .b8 b[24], .param .u64 .ptr .global .align 4 c)
 *
 * A declaration that has anything else in it is refused.
 */
#include "arithmetic.h"
#include "signatures.h"
#include "tokens.h"

/*
 * A parameter is aligned in constant memory, where the arguments start at a multiple of 16 that
 * differs from GPU to GPU. So PTX does not settle the offset of one with a greater alignment.
 */
#define GREATEST_ALIGNMENT 16

/* Gives 0 unless the token is a number. */
static uint64_t take_number(struct td_tokens *tokens)
{
    uint64_t number;
    return td_take_number(tokens, &number) ? number : 0;
}

/* What follows .ptr describes the memory that is pointed to, and not the parameter. */
static void skip_pointee(struct td_tokens *tokens)
{
    static const char *const spaces[] = {".const", ".global", ".local", ".shared"};
    for (size_t i = 0; i < TD_COUNT(spaces); i++)
        td_take_token(tokens, spaces[i]);
    if (td_take_token(tokens, ".align"))
        take_number(tokens);
}

/* Gives a parameter's size, or 0 if it is not understood. */
static uint64_t take_parameter(struct td_tokens *tokens, uint64_t *alignment)
{
    if (!td_take_token(tokens, ".param"))
        return 0;
    uint64_t wanted = td_take_token(tokens, ".align") ? take_number(tokens) : 1;
    uint64_t size = td_bytes_of_ptx_type(td_next_token(tokens));
    *alignment = td_max(wanted, size);
    if (td_take_token(tokens, ".ptr"))
        skip_pointee(tokens);
    if (!wanted || !td_is_name(td_next_token(tokens)))
        return 0;
    if (!td_take_token(tokens, "["))
        return size;
    size = td_multiply(size, take_number(tokens));
    return td_take_token(tokens, "]") ? size : 0;
}

static struct td_error *not_understood(void)
{
    return td_error_create(TD_ERROR_INPUT, "its declaration in PTX is not understood");
}

static struct td_error *read_parameters(struct td_tokens *tokens, struct td_signature *signature)
{
    signature->count = 0;
    /* A kernel with no parameters needs no brackets. Its body or a directive then follows. */
    if (!td_take_token(tokens, "("))
        return td_words_are(tokens->token, "{") || td_words_begin(tokens->token, ".")
                   ? NULL
                   : not_understood();
    for (uint64_t end = 0; !td_take_token(tokens, ")");) {
        if (signature->count == TD_MOST_PARAMETERS ||
            (signature->count && !td_take_token(tokens, ",")))
            return not_understood();
        uint64_t alignment = 1, size = take_parameter(tokens, &alignment);
        if (!size)
            return not_understood();
        if (alignment > GREATEST_ALIGNMENT)
            return td_error_create(TD_ERROR_INPUT,
                                   "it has only PTX for this GPU, which does not say where a "
                                   "parameter that is aligned to more than %d bytes lies",
                                   GREATEST_ALIGNMENT);
        uint64_t offset = td_divide_up(end, alignment) * alignment;
        if ((end = td_add(offset, size)) > TD_MOST_ARGUMENT_BYTES)
            return not_understood();
        signature->parameters[signature->count++] = (struct td_parameter){offset, size};
    }
    return NULL;
}

struct td_error *td_ptx_signature(const char *text, size_t size, struct td_signature *signature)
{
    struct td_tokens tokens = td_tokens_of((struct td_words){text, text + strnlen(text, size)});
    while (td_has_words(tokens.token)) {
        if (!td_take_token(&tokens, ".entry"))
            td_next_token(&tokens);
        else if (td_take_token(&tokens, signature->symbol))
            return read_parameters(&tokens, signature);
    }
    return td_error_create(TD_ERROR_NOT_FOUND, "the program's code does not declare it");
}
