/*
 * This module cuts PTX into tokens. A token is a name or a number, a directive or a modifier with
 * its dot, a string with its quotes, or one other character. Nothing is copied, and the text need
 * not end in 0.
 */
#ifndef TD_TOKENS_H
#define TD_TOKENS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* This is a piece of the text. */
struct td_words {
    const char *start, *end;
};

/* These are the arguments for "%.*s". */
#define TD_WORDS(words) (int)((words).end - (words).start), (words).start ? (words).start : ""

struct td_tokens {
    struct td_words token; /* The current token is empty at the text's end. */
    const char *passed;    /* where the one before it ended */
    const char *limit;
};

static inline struct td_words td_words_of(const char *string)
{
    return (struct td_words){string, string + strlen(string)};
}

static inline bool td_has_words(struct td_words words)
{
    return words.start != words.end;
}

static inline bool td_words_begin(struct td_words words, const char *prefix)
{
    size_t length = strlen(prefix);
    return td_has_words(words) && (size_t)(words.end - words.start) >= length &&
           !memcmp(words.start, prefix, length);
}

static inline bool td_words_are(struct td_words words, const char *string)
{
    return td_words_begin(words, string) && (size_t)(words.end - words.start) == strlen(string);
}

static inline bool td_words_contain(struct td_words words, const char *part)
{
    return td_has_words(words) && memmem(words.start, words.end - words.start, part, strlen(part));
}

/* Whether the words are one of a list, in which each has a space after it. */
bool td_words_among(struct td_words words, const char *list);
bool td_is_name(struct td_words token);

/* Starts at the first token of the words. */
struct td_tokens td_tokens_of(struct td_words words);
/* Moves on, and returns the token that was current. */
struct td_words td_next_token(struct td_tokens *tokens);
/* Moves on if the current token is this one. */
bool td_take_token(struct td_tokens *tokens, const char *token);
/* Moves on if the current token is an integer with no sign. */
bool td_take_number(struct td_tokens *tokens, uint64_t *number);
/* Gives the bytes of a type such as .f32, or 0 if the token is none. */
uint32_t td_bytes_of_ptx_type(struct td_words token);

#endif
