/*
 * Guesses the type of numbers from their bits. It takes the sample as words of 64, 32 and 16 bits
 * in turn, and compares each word with the same channel of the next texel. The two halves of a word
 * belong to one number if the lower half is noise wherever the upper half changes a little. Floats
 * also keep to a narrow range of exponents.
 */
#include "arithmetic.h"
#include "sample.h"

#include <math.h>

enum {
    PIECES = 32, /* short runs of words that are taken from the sample */
    PIECE_WORDS = 48,
    PIECE_JITTER = 7, /* makes the steps between pieces uneven */
    LAGS = 4,         /* the next texel is sought up to this many words on */
    /* Words are varied enough to judge if they have this many changes, and different hashes. */
    FEWEST_CHANGES = 24,
    FEWEST_HASHES = 10,
    HASH_SHIFT = 58,         /* leaves a hash of 6 bits, which picks one bit of a uint64_t */
    FEWEST_EIGHTHS = 6,      /* of their range, which lower halves must fill to count as spread */
    SMALL_INTEGER = 1 << 23, /* a smaller positive int32 has the bits of a denormal float */
    WHOLE_LIMIT = 65536,     /* no larger value counts as whole */
};

/* This is 2^64 divided by the golden ratio, as in Fibonacci hashing. */
#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15U
/* A count starts at this, so that a share of nothing is 0 and not NaN. */
#define NEARLY_ZERO 1e-9
/* An eighth of the range is filled if it has more than this share of the lower halves. */
#define FILLED_EIGHTH 0.02
/* A value is whole if it is this close to an integer. */
#define WHOLE_TOLERANCE 1e-4

/* The sizes that a float usually has lie between these. A float16 has a range of its own. */
#define LEAST_USUAL 1e-12
#define MOST_USUAL 1e12
#define LEAST_USUAL_FLOAT16 0x1p-11
#define MOST_USUAL_FLOAT16 0x1p12

/*
 * These are limits on low_jump, which is 1/3 for pure noise. Lower halves that are spread over
 * their range need only exceed a NOISE limit to be part of a wider number. Others must exceed a
 * WRAP limit.
 */
#define NOISE_JUMP 0.2
#define FLOAT64_NOISE_JUMP 0.05
#define FLOAT_WRAP_JUMP 0.6
#define SHORT_WRAP_JUMP 0.4
/* In either case, the lower half must jump this many times as far as the upper. */
#define LOW_OVER_HIGH 2.5

/* A word is two float16s if its lower half jumps less than this, but moves this often. */
#define PAIR_JUMP 0.05
#define PAIR_MOVES 0.5
/* A 16-bit word is two bytes if its lower half is not noise, but moves this often. */
#define BYTE_MOVES 0.1

/* These are limits on the shares in struct word_stats. */
#define USUAL_FOR_FLOATS 0.8
#define USUAL_FOR_FLOAT16 0.9
#define USUAL_FOR_CERTAINTY 0.97
#define USUAL_IF_ABSURD 0.5 /* with fewer usual values, the declared floats make no sense */
#define WHOLE_FOR_FLOATS 0.97
#define SMALL_FOR_INTEGERS 0.99
#define NEGATIVE_FOR_RGBA 0.95

/*
 * What the sample looks like as words of one size. A "change" is a pair of words, one texel apart,
 * whose upper halves differ.
 */
struct word_stats {
    double changes;
    double low_jump;  /* the lower halves' mean difference at a change, as a share of their range */
    double high_jump; /* the same for the upper halves */
    double low_moves; /* the share of changes in which the lower halves differ too */
    bool low_is_spread; /* the lower halves fill most of their range */
    bool varied;        /* there are enough different words to judge by */
    /* The rest take the words as floats, and are shares of those that are not zero. */
    double usual; /* of a size that real data has */
    double whole; /* integers, or bytes divided by 255 */
    double negative;
    double small; /* within SMALL_INTEGER of 0, if taken as 32-bit integers */
};

/* Runs of words from all over the sample, both as bits and as the floats that those would be. */
struct pieces {
    uint32_t count;
    uint64_t bits[PIECES][PIECE_WORDS];
    double values[PIECES][PIECE_WORDS];
};

static void cut_pieces(const struct td_sample *sample, uint32_t type, struct pieces *pieces)
{
    uint64_t size = td_type_info(type)->bytes;
    pieces->count = 0;
    for (const struct td_window *w = sample->windows; w < sample->windows + sample->count; w++) {
        uint64_t fitting = w->length / size / PIECE_WORDS;
        uint64_t count = td_min(fitting, PIECES / sample->count);
        for (uint64_t n = 0; n < count; n++, pieces->count++) {
            /* The steps are uneven, so that the pieces do not all fall in one column. */
            uint64_t step = fitting / count,
                     place = n * fitting / count + n * n * PIECE_JITTER % step;
            const uint8_t *bytes = sample->bytes + w->at + place * PIECE_WORDS * size;
            td_to_doubles(type, bytes, PIECE_WORDS, pieces->values[pieces->count]);
            for (uint32_t i = 0; i < PIECE_WORDS; i++) {
                uint64_t word = 0;
                for (uint64_t byte = size; byte--;)
                    word = word << 8 | bytes[i * size + byte];
                pieces->bits[pieces->count][i] = word;
            }
        }
    }
}

static uint64_t difference(uint64_t a, uint64_t b)
{
    return td_max(a, b) - td_min(a, b);
}

/* Returns the lag at which the upper halves are most alike, which is taken for one texel. */
static uint32_t likeliest_lag(const struct pieces *pieces, uint32_t half_bits)
{
    uint64_t least = UINT64_MAX;
    uint32_t best = 1;
    for (uint32_t lag = 1; lag <= LAGS; lag++) {
        uint64_t sum = 0;
        for (uint32_t p = 0; p < pieces->count; p++)
            for (uint32_t i = 0; i < PIECE_WORDS - LAGS; i++)
                sum += difference(pieces->bits[p][i] >> half_bits,
                                  pieces->bits[p][i + lag] >> half_bits);
        best = sum < least ? lag : best;
        least = td_min(sum, least);
    }
    return best;
}

static void compare_halves(const struct pieces *pieces, uint32_t half_bits,
                           struct word_stats *words)
{
    /* The mask leaves out the bit that would be the sign if a half were a float. */
    uint64_t all = ((uint64_t)1 << half_bits) - 1, mask = half_bits > 8 ? all >> 1 : all, seen = 0;
    uint32_t lag = likeliest_lag(pieces, half_bits), eighths[8] = {0}, filled = 0;
    for (uint32_t p = 0; p < pieces->count; p++)
        for (uint32_t i = 0; i + lag < PIECE_WORDS; i++) {
            uint64_t a = pieces->bits[p][i], b = pieces->bits[p][i + lag];
            if (a >> half_bits == b >> half_bits)
                continue;
            words->changes++;
            words->low_jump += (double)difference(a & mask, b & mask);
            words->high_jump += (double)difference(a >> half_bits & mask, b >> half_bits & mask);
            words->low_moves += (a & all) != (b & all);
            eighths[(a & all) >> (half_bits - 3)]++;
            seen |= (uint64_t)1 << (a * GOLDEN_RATIO_64 >> HASH_SHIFT);
        }
    double changes = fmax(words->changes, 1);
    words->low_jump /= changes * (double)mask;
    words->high_jump /= changes * (double)mask;
    words->low_moves /= changes;
    for (size_t i = 0; i < TD_COUNT(eighths); i++)
        filled += eighths[i] > FILLED_EIGHTH * changes;
    words->low_is_spread = filled >= FEWEST_EIGHTHS;
    words->varied = words->changes >= FEWEST_CHANGES && __builtin_popcountll(seen) >= FEWEST_HASHES;
}

static void classify_values(const struct pieces *pieces, uint32_t type, struct word_stats *words)
{
    double least = type == TD_TYPE_FLOAT16 ? LEAST_USUAL_FLOAT16 : LEAST_USUAL;
    double most = type == TD_TYPE_FLOAT16 ? MOST_USUAL_FLOAT16 : MOST_USUAL, count = NEARLY_ZERO;
    for (uint32_t p = 0; p < pieces->count; p++)
        for (uint32_t i = 0; i < PIECE_WORDS; i++) {
            double size = fabs(pieces->values[p][i]), level = size <= 1 ? size * UINT8_MAX : size;
            if (size == 0)
                continue;
            count++;
            words->negative += signbit(pieces->values[p][i]) != 0;
            words->usual += size >= least && size <= most;
            if (level > 0.5 && level < WHOLE_LIMIT)
                words->whole += fabs(level - (int)(level + 0.5)) < WHOLE_TOLERANCE;
            words->small += (uint32_t)(pieces->bits[p][i] + SMALL_INTEGER) < 2 * SMALL_INTEGER;
        }
    words->usual /= count;
    words->whole /= count;
    words->negative /= count;
    words->small /= count;
}

static struct word_stats measure_words(const struct td_sample *sample, uint32_t float_type)
{
    struct pieces pieces;
    struct word_stats words = {0};
    cut_pieces(sample, float_type, &pieces);
    compare_halves(&pieces, 4 * td_type_info(float_type)->bytes, &words);
    classify_values(&pieces, float_type, &words);
    return words;
}

/* Two halves are one number if the lower is noise, or wraps round as it carries into the upper. */
static bool halves_are_one_number(const struct word_stats *words, double noise, double wrap)
{
    return words->varied && words->low_jump > (words->low_is_spread ? noise : wrap) &&
           words->low_jump > LOW_OVER_HIGH * words->high_jump;
}

static bool are_floats(const struct word_stats *words, double noise)
{
    return (words->usual > USUAL_FOR_FLOATS &&
            halves_are_one_number(words, noise, FLOAT_WRAP_JUMP)) ||
           (words->varied && words->whole > WHOLE_FOR_FLOATS);
}

struct td_type_guess td_guess_type(const struct td_sample *sample, struct td_format declared)
{
    const struct td_type_traits *info = td_type_info(declared.type);
    const struct td_type_guess same = {declared.type, true};
    bool is_float = info->number == TD_NUMBER_FLOAT;
    /* No float is spread over all its bits, so little else is needed to tell a double's half. */
    struct word_stats doubles = measure_words(sample, TD_TYPE_FLOAT64);
    if (are_floats(&doubles, FLOAT64_NOISE_JUMP))
        return (struct td_type_guess){TD_TYPE_FLOAT64, true};
    struct word_stats floats = measure_words(sample, TD_TYPE_FLOAT32);
    if (are_floats(&floats, NOISE_JUMP))
        return (struct td_type_guess){TD_TYPE_FLOAT32, floats.usual > USUAL_FOR_CERTAINTY};
    /* Opaque, bright RGBA would look like small integers too, but nearly all of them negative. */
    if (info->bytes == 4 && floats.small > SMALL_FOR_INTEGERS &&
        floats.negative < NEGATIVE_FOR_RGBA)
        return is_float ? (struct td_type_guess){TD_TYPE_INT32, true} : same;

    struct word_stats shorts = measure_words(sample, TD_TYPE_FLOAT16);
    const struct word_stats *own = info->bytes == 4 ? &floats : &doubles;
    bool absurd = is_float && info->bytes > 2 && own->varied && own->usual < USUAL_IF_ABSURD;
    if (halves_are_one_number(&shorts, NOISE_JUMP, SHORT_WRAP_JUMP) && info->bytes != 2) {
        bool pairs = floats.varied && floats.low_jump < PAIR_JUMP && floats.low_moves > PAIR_MOVES;
        if (is_float && shorts.usual > USUAL_FOR_FLOAT16)
            return (struct td_type_guess){TD_TYPE_FLOAT16,
                                          pairs && shorts.usual > USUAL_FOR_CERTAINTY};
        return (struct td_type_guess){TD_TYPE_UINT16, info->bytes == 1 && declared.channels == 1};
    }
    bool bytes = shorts.varied && shorts.low_jump < NOISE_JUMP && shorts.low_moves > BYTE_MOVES;
    return bytes && info->bytes > 1 ? (struct td_type_guess){TD_TYPE_UINT8, absurd} : same;
}
