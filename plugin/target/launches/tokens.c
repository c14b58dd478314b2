#include "tokens.h"

#include "arithmetic.h"

#include <stdlib.h>

#define LONGEST_NUMBER 24

static bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static bool is_in_name(char letter)
{
    return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
           is_digit(letter) || letter == '_' || letter == '$' || letter == '%';
}

bool td_is_name(struct td_words token)
{
    return td_has_words(token) && is_in_name(*token.start) && !is_digit(*token.start);
}

bool td_words_among(struct td_words words, const char *list)
{
    size_t length = words.end - words.start;
    for (const char *end; (end = strchr(list, ' ')); list = end + 1)
        if ((size_t)(end - list) == length && !memcmp(list, words.start, length))
            return true;
    return false;
}

/* Gives the place just after the next `mark`, or the limit if there is none. */
static const char *after(const char *at, const char *limit, const char *mark)
{
    const char *found = memmem(at, limit - at, mark, strlen(mark));
    return found ? found + strlen(mark) : limit;
}

/* Passes over spaces and comments. */
static const char *next_start(const char *at, const char *limit)
{
    while (at != limit) {
        if ((unsigned char)*at <= ' ')
            at++;
        else if (*at == '/' && at + 1 < limit && (at[1] == '/' || at[1] == '*'))
            at = after(at + 2, limit, at[1] == '/' ? "\n" : "*/");
        else
            break;
    }
    return at;
}

static const char *end_of_token(const char *at, const char *limit)
{
    char first = *at++;
    if (first == '"')
        return after(at, limit, "\"");
    if (first == '.' || is_in_name(first))
        while (at < limit && is_in_name(*at))
            at++;
    return at;
}

struct td_words td_next_token(struct td_tokens *tokens)
{
    struct td_words current = tokens->token;
    const char *start = next_start(tokens->passed = current.end, tokens->limit);
    tokens->token = (struct td_words){
        start, start == tokens->limit ? start : end_of_token(start, tokens->limit)};
    return current;
}

struct td_tokens td_tokens_of(struct td_words words)
{
    struct td_tokens tokens = {{words.start, words.start}, words.start, words.end};
    td_next_token(&tokens);
    return tokens;
}

bool td_take_token(struct td_tokens *tokens, const char *token)
{
    if (!td_has_words(tokens->token) || *tokens->token.start != *token ||
        !td_words_are(tokens->token, token))
        return false;
    td_next_token(tokens);
    return true;
}

bool td_take_number(struct td_tokens *tokens, uint64_t *number)
{
    char digits[LONGEST_NUMBER] = "", *end;
    size_t length = tokens->token.end - tokens->token.start;
    if (!length || length >= sizeof digits || !is_digit(*tokens->token.start))
        return false;
    memcpy(digits, tokens->token.start, length);
    uint64_t value = strtoull(digits, &end, 0);
    if (end[*end == 'U'])
        return false;
    *number = value;
    td_next_token(tokens);
    return true;
}

uint32_t td_bytes_of_ptx_type(struct td_words token)
{
    static const char *const by_size[] = {".b8 .u8 .s8 ", ".b16 .u16 .s16 .f16 .bf16 ",
                                          ".b32 .u32 .s32 .f32 .f16x2 .bf16x2 ",
                                          ".b64 .u64 .s64 .f64 ", ".b128 "};
    for (uint32_t i = 0; i < TD_COUNT(by_size); i++)
        if (td_words_among(token, by_size[i]))
            return 1U << i;
    return 0;
}
