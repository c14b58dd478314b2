/*
 * Little else equals a live address. But handles count from 1, so labels, masks and indices are
 * full of words that equal live ones. Such a word is therefore taken only where the memory around
 * it looks like one of two things:
 *
 * - An array of structs. Its handles stand in columns that have nothing else in them.
 * - One struct. It is small, or it has addresses in it.
 *
 * A word is called small here if it is in the range of handles.
 */
#include "tables.h"

#include "arithmetic.h"
#include "launch.h"

#include <string.h>

#define BLOCK_WORDS (TD_BLOCK_BYTES / TD_WORD_BYTES)
#define GAP_WORDS (TD_WIDEST_GAP / TD_WORD_BYTES)
#define MOST_COLUMNS 32
#define MOST_ASKED 512 /* This bounds the handles of one table, and its addresses. */

/* A column of handles has a live one in at least one row of this many. */
#define SPARSEST_COLUMN 4
/* Among integers alone, a handle comes this often at most, and one in this many may be stale. */
#define MOST_REPEATS 4
#define ONE_STALE_IN 4
#define MOST_PACKED 4 /* So many half-words of bytes, such as a colour or a name, go with each. */
/* With this many rows, the columns are better evidence than the rules for one struct. */
#define CONVINCING_ROWS 4

#define LARGEST_STRUCT_WORDS 64 /* This holds for a buffer with no address in it. */
#define LARGEST_INTEGER_STRUCT_WORDS 4
#define FEW_SMALL_WORDS 8

/* No address has an upper half below this together with a lower half that is small. */
#define LOWEST_UPPER_HALF 0x4000
/* These are the bits of the floats 2^-20 and 2^30. Most floats in a program lie between them. */
#define LEAST_USUAL_FLOAT 0x35800000
#define GREATEST_USUAL_FLOAT 0x4e800000

static bool is_small(uint64_t word)
{
    return word && word < TD_HANDLE_LIMIT;
}

/* Some pools lie at low addresses, where a pair of small integers could point into them. */
static bool may_be_address(uint64_t word)
{
    bool is_pair = word >> 32 < LOWEST_UPPER_HALF && (uint32_t)word < TD_HANDLE_LIMIT;
    return !is_pair && td_use_of_word(TD_WORD_UNKNOWN, word).basis == TD_BASIS_ADDRESS;
}

static bool is_usual_float(uint32_t half)
{
    return (half & INT32_MAX) >= LEAST_USUAL_FLOAT && (half & INT32_MAX) <= GREATEST_USUAL_FLOAT;
}

static bool is_negative_integer(uint32_t half)
{
    return half > UINT32_MAX - TD_HANDLE_LIMIT;
}

static bool is_no_number(uint32_t half)
{
    return half >= TD_HANDLE_LIMIT && !is_negative_integer(half) && !is_usual_float(half);
}

static uint32_t count_halves(const uint64_t *words, uint32_t count, bool (*is_wanted)(uint32_t))
{
    uint32_t found = 0;
    for (uint32_t i = 0; i < count; i++)
        found += is_wanted((uint32_t)words[i]) + is_wanted(words[i] >> 32);
    return found;
}

/* In an image of bytes some pass for floats too, but more pass for no number at all. */
static bool has_floats(const uint64_t *words, uint32_t count)
{
    uint32_t floats = count_halves(words, count, is_usual_float);
    return floats && floats >= count_halves(words, count, is_no_number);
}

struct guess {
    struct td_lookups *lookups;
    struct td_untyped memory;
    bool *is_use;
    uint32_t addresses_end; /* This is the word after the last address, or 0. */
    bool has_more;
    bool has_columns;
    bool is_settled; /* The columns leave no room for another reading. */
};

static bool is_live(const struct guess *guess, uint32_t index)
{
    return td_lookups_live(guess->lookups, guess->memory.words[index]);
}

/* Asks about the words of one kind before `end`, and gives how far it got. */
static struct td_error *ask(struct guess *guess, bool (*is_wanted)(uint64_t word), uint32_t *end)
{
    uint32_t at = 0;
    for (uint32_t added = 0; at < *end && added < MOST_ASKED; at++)
        if (is_wanted(guess->memory.words[at]))
            added += td_lookups_add(guess->lookups, guess->memory.words[at]);
    *end = at;
    return td_lookups_ask(guess->lookups);
}

/* Takes the live addresses before `end`, up to the first wide gap between them. */
static struct td_error *take_addresses(struct guess *guess, uint32_t end)
{
    uint32_t asked = end, at = 0;
    TD_TRY(ask(guess, may_be_address, &asked));
    for (; at < asked && (guess->memory.is_variable || at < guess->addresses_end + GAP_WORDS); at++)
        if (may_be_address(guess->memory.words[at]) && is_live(guess, at)) {
            guess->is_use[at] = true;
            guess->addresses_end = at + 1;
        }
    guess->has_more |= guess->addresses_end && at == asked && asked < end;
    return NULL;
}

/* This is the memory's start, read as rows of `count` words. */
struct columns {
    uint32_t count, end;
    uint32_t small[MOST_COLUMNS];
    bool has_other[MOST_COLUMNS]; /* It has a word that is neither small nor 0. */
    /* This counts the small words in columns of their own, less those that are among others. */
    int64_t score;
};

static int64_t score_of(const struct columns *columns)
{
    int64_t score = 0;
    for (uint32_t i = 0; i < columns->count; i++)
        if (columns->has_other[i])
            score -= columns->small[i];
        else if (columns->small[i] > 1)
            score += columns->small[i];
    return score;
}

/* Returns the word after the last small one in a block, or 0. */
static uint32_t end_of_small_words(struct td_untyped memory, uint32_t block)
{
    uint32_t end = td_min(block + BLOCK_WORDS, memory.count);
    while (end > block && !is_small(memory.words[end - 1]))
        end--;
    return end > block ? end : 0;
}

/* Reads the memory in rows of `count` words, and keeps any end that makes it better than `best`. */
static void try_columns(struct td_untyped memory, uint32_t count, struct columns *best)
{
    struct columns tried = {.count = count};
    for (uint32_t block = 0, column = 0; block < memory.count && block < tried.end + GAP_WORDS;
         block += BLOCK_WORDS) {
        for (uint32_t end = end_of_small_words(memory, block); tried.end < end; tried.end++) {
            uint64_t word = memory.words[tried.end];
            tried.small[column] += is_small(word);
            tried.has_other[column] |= word >= TD_HANDLE_LIMIT;
            column = column + 1 == count ? 0 : column + 1;
        }
        tried.score = score_of(&tried);
        if (tried.score > best->score)
            *best = tried;
        if (tried.score < 0 && tried.end > 2 * count)
            return;
    }
}

/* These count the small words of a column, or of several. */
struct tally {
    uint32_t live, stale;
};

static bool holds_handles(const struct columns *columns, const struct tally *tallies, uint32_t i)
{
    return !columns->has_other[i] && tallies[i].live && tallies[i].live >= tallies[i].stale;
}

/* Indices start at 0 and outnumber the handles, labels repeat, and a picture is mostly bytes. */
static bool are_handles_among_integers(const struct guess *guess, const struct columns *columns,
                                       const struct tally *tallies)
{
    uint64_t seen[MOST_ASKED];
    uint32_t distinct = 0;
    struct tally all = {0};
    for (uint32_t i = 0; i < MOST_COLUMNS; i++)
        if (holds_handles(columns, tallies, i))
            all = (struct tally){all.live + tallies[i].live, all.stale + tallies[i].stale};
    uint32_t needed = td_min(td_max(2, td_divide_up(all.live, MOST_REPEATS)), TD_COUNT(seen));
    for (uint32_t at = 0; at < columns->end && distinct < needed; at++) {
        uint32_t place = 0;
        if (!holds_handles(columns, tallies, at % columns->count) || !is_live(guess, at))
            continue;
        while (place < distinct && seen[place] != guess->memory.words[at])
            place++;
        if (place == distinct)
            seen[distinct++] = guess->memory.words[at];
    }
    uint32_t packed = count_halves(guess->memory.words, columns->end, is_no_number);
    return guess->memory.words[0] && distinct == needed && packed <= MOST_PACKED * all.live &&
           all.stale <= td_divide_up(all.live + all.stale, ONE_STALE_IN);
}

/* In an image, a few small words may line up by chance. But others then lie around them. */
static bool explains_all_nearby(struct td_untyped memory, const struct columns *columns)
{
    for (uint32_t at = 0; at < td_min(memory.count, columns->end + GAP_WORDS); at++)
        if (is_small(memory.words[at]) &&
            (at >= columns->end || columns->has_other[at % columns->count]))
            return false;
    return true;
}

/* Takes the handles of an array of structs at the start of `memory`, if there is one. */
static struct td_error *take_columns(struct guess *guess, struct td_untyped memory)
{
    const uint64_t *words = memory.words;
    struct columns columns = {0};
    for (uint32_t count = 1; count <= MOST_COLUMNS; count++)
        try_columns(memory, count, &columns);
    if (!columns.count)
        return NULL;
    bool is_integers = !guess->addresses_end && !has_floats(words, columns.end);
    bool explains_all = explains_all_nearby(memory, &columns);
    if (is_integers && !explains_all)
        return NULL;
    uint32_t whole = columns.end;
    TD_TRY(ask(guess, is_small, &columns.end));

    struct tally tallies[MOST_COLUMNS] = {0};
    for (uint32_t at = 0; at < columns.end; at++)
        if (is_small(words[at]) && is_live(guess, at))
            tallies[at % columns.count].live++;
        else if (is_small(words[at]))
            tallies[at % columns.count].stale++;
    uint32_t height = td_divide_up(columns.end, columns.count);
    bool is_dense = false;
    for (uint32_t i = 0; i < columns.count; i++)
        is_dense |= holds_handles(&columns, tallies, i) && tallies[i].live > 1 &&
                    tallies[i].live * SPARSEST_COLUMN >= height;
    if (!is_dense || (is_integers && !are_handles_among_integers(guess, &columns, tallies)))
        return NULL;
    for (uint32_t at = 0; at < columns.end; at++)
        guess->is_use[at] |=
            holds_handles(&columns, tallies, at % columns.count) && is_live(guess, at);
    guess->has_more |= columns.end < whole;
    guess->has_columns = true;
    guess->is_settled = height >= CONVINCING_ROWS && explains_all;
    return NULL;
}

/* Returns the blocks at the memory's start that have floats in them. */
static struct td_untyped part_with_floats(struct td_untyped memory)
{
    uint32_t end = 0;
    while (end + BLOCK_WORDS < memory.count && has_floats(memory.words + end, BLOCK_WORDS))
        end += BLOCK_WORDS;
    memory.count = end;
    return memory;
}

/* Returns how many words the memory has if it is one struct, or 0 if it cannot be one. */
static uint32_t end_of_struct(const struct guess *guess)
{
    uint32_t end = guess->memory.count;
    if (guess->memory.is_variable)
        return end;
    if (guess->addresses_end)
        return td_min(end, td_divide_up(guess->addresses_end, BLOCK_WORDS) * BLOCK_WORDS);
    while (end && !guess->memory.words[end - 1])
        end--;
    return end <= LARGEST_STRUCT_WORDS ? end : 0;
}

/* Whether integers alone may be a handle, perhaps with its size. A stencil has negative ones. */
static bool may_be_integer_struct(struct td_untyped memory, uint32_t small)
{
    bool is_short = memory.is_variable
                        ? small <= FEW_SMALL_WORDS
                        : memory.count <= LARGEST_INTEGER_STRUCT_WORDS && is_small(memory.words[0]);
    return is_short && !count_halves(memory.words, memory.count, is_negative_integer);
}

static struct td_error *take_struct(struct guess *guess)
{
    const uint64_t *words = guess->memory.words;
    uint32_t end = end_of_struct(guess), small = 0, live = 0;
    for (uint32_t at = 0; at < end; at++)
        small += is_small(words[at]);
    if (!small || !(guess->addresses_end || has_floats(words, end) ||
                    may_be_integer_struct(guess->memory, small)))
        return NULL;
    TD_TRY(ask(guess, is_small, &end));
    for (uint32_t at = 0; at < end; at++)
        live += is_small(words[at]) && is_live(guess, at);
    if (small - live > td_max(live, FEW_SMALL_WORDS))
        return NULL;
    for (uint32_t at = 0; at < end; at++)
        guess->is_use[at] |= is_small(words[at]) && is_live(guess, at);
    return NULL;
}

struct td_error *td_guess_uses(struct td_lookups *lookups, struct td_untyped memory, bool is_use[],
                               bool *has_more)
{
    struct guess guess = {.lookups = lookups, .memory = memory, .is_use = is_use};
    memset(is_use, 0, memory.count * sizeof *is_use);
    /* Most buffers are images, so the driver is asked about the rest only if the start has one. */
    TD_TRY(take_addresses(&guess, td_min(memory.count, GAP_WORDS)));
    if (guess.addresses_end || memory.is_variable)
        TD_TRY(take_addresses(&guess, memory.count));
    TD_TRY(take_columns(&guess, memory));
    /* In a pool, indices may follow a table, and outweigh it. */
    if (!guess.has_columns)
        TD_TRY(take_columns(&guess, part_with_floats(memory)));
    if (!guess.is_settled || memory.is_variable)
        TD_TRY(take_struct(&guess));
    *has_more = guess.has_more;
    return NULL;
}
