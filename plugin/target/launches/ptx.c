/*
 * This file reads a kernel's parameters from its declaration in PTX:
 *
 *     .entry NAME(.param .u64 a, .param .align 8 .b8 b[24], .param .u64 .ptr .global .align 4 c)
 *
 * A declaration that has anything else in it is refused.
 */
#include "arithmetic.h"
#include "signatures.h"

#include <stdlib.h>
#include <string.h>

/*
 * A parameter is aligned in constant memory, where the arguments start at a multiple of 16 that
 * differs from GPU to GPU. So PTX does not settle the offset of one with a greater alignment.
 */
#define GREATEST_ALIGNMENT 16
#define LONGEST_NUMBER 24

/* A token is a name or a number, a directive with its dot, or one other character. */
struct tokens {
    const char *start, *end; /* of the current token, which is empty at the text's end */
    const char *limit;
};

static bool is_in_name(char letter)
{
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           (letter >= '0' && letter <= '9') || letter == '_' || letter == '$' || letter == '%';
}

/* Gives the place just after the next `mark`, or the limit if there is none. */
static const char *after(const char *at, const char *limit, const char *mark)
{
    const char *found = memmem(at, limit - at, mark, strlen(mark));
    return found ? found + strlen(mark) : limit;
}

/* Passes over spaces, comments and strings, any of which may look like a declaration. */
static const char *next_start(const char *at, const char *limit)
{
    while (at < limit) {
        bool has_slash = *at == '/' && at + 1 < limit;
        if (has_slash && (at[1] == '/' || at[1] == '*'))
            at = after(at + 2, limit, at[1] == '/' ? "\n" : "*/");
        else if (*at == '"')
            at = after(at + 1, limit, "\"");
        else if ((unsigned char)*at <= ' ')
            at++;
        else
            break;
    }
    return at;
}

static void advance(struct tokens *tokens)
{
    const char *at = tokens->start = next_start(tokens->end, tokens->limit);
    bool is_word = at < tokens->limit && (*at == '.' || is_in_name(*at));
    at += at < tokens->limit;
    while (is_word && at < tokens->limit && is_in_name(*at))
        at++;
    tokens->end = at;
}

/* Moves on if the current token is this one. */
static bool take(struct tokens *tokens, const char *token)
{
    size_t length = tokens->end - tokens->start;
    if (length != strlen(token) || memcmp(tokens->start, token, length) != 0)
        return false;
    advance(tokens);
    return true;
}

/* Gives 0 unless the token is a number. */
static uint64_t take_number(struct tokens *tokens)
{
    char digits[LONGEST_NUMBER] = "", *end;
    size_t length = tokens->end - tokens->start;
    if (length < sizeof digits)
        memcpy(digits, tokens->start, length);
    advance(tokens);
    uint64_t number = strtoull(digits, &end, 0);
    return *end ? 0 : number;
}

/* Gives the size of a type, or 0 if the token is none. */
static uint64_t take_type(struct tokens *tokens)
{
    static const struct {
        uint8_t bytes;
        const char *names[5];
    } sizes[] = {{1, {".b8", ".u8", ".s8"}},
                 {2, {".b16", ".u16", ".s16", ".f16"}},
                 {4, {".b32", ".u32", ".s32", ".f32"}},
                 {8, {".b64", ".u64", ".s64", ".f64"}},
                 {16, {".b128"}}};
    for (size_t i = 0; i < TD_COUNT(sizes); i++)
        for (const char *const *name = sizes[i].names; *name; name++)
            if (take(tokens, *name))
                return sizes[i].bytes;
    return 0;
}

/* What follows .ptr describes the memory that is pointed to, and not the parameter. */
static void skip_pointee(struct tokens *tokens)
{
    static const char *const spaces[] = {".const", ".global", ".local", ".shared"};
    for (size_t i = 0; i < TD_COUNT(spaces); i++)
        take(tokens, spaces[i]);
    if (take(tokens, ".align"))
        take_number(tokens);
}

/* Gives a parameter's size, or 0 if it is not understood. */
static uint64_t take_parameter(struct tokens *tokens, uint64_t *alignment)
{
    if (!take(tokens, ".param"))
        return 0;
    uint64_t wanted = take(tokens, ".align") ? take_number(tokens) : 1;
    uint64_t size = take_type(tokens);
    *alignment = td_max(wanted, size);
    if (take(tokens, ".ptr"))
        skip_pointee(tokens);
    if (!wanted || tokens->start == tokens->end || !is_in_name(*tokens->start))
        return 0;
    advance(tokens);
    if (!take(tokens, "["))
        return size;
    size = td_multiply(size, take_number(tokens));
    return take(tokens, "]") ? size : 0;
}

static struct td_error *not_understood(void)
{
    return td_error_create(TD_ERROR_INPUT, "its declaration in PTX is not understood");
}

static struct td_error *read_parameters(struct tokens *tokens, struct td_signature *signature)
{
    signature->count = 0;
    /* A kernel with no parameters needs no brackets. Its body or a directive then follows. */
    if (!take(tokens, "("))
        return tokens->start < tokens->end && strchr("{.", *tokens->start) ? NULL
                                                                           : not_understood();
    for (uint64_t end = 0; !take(tokens, ")");) {
        if (signature->count == TD_MOST_PARAMETERS || (signature->count && !take(tokens, ",")))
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
    struct tokens tokens = {text, text, text + strnlen(text, size)};
    for (advance(&tokens); tokens.start < tokens.end;) {
        if (!take(&tokens, ".entry"))
            advance(&tokens);
        else if (take(&tokens, signature->symbol))
            return read_parameters(&tokens, signature);
    }
    return td_error_create(TD_ERROR_NOT_FOUND, "the program's code does not declare it");
}
