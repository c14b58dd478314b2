/*
 * Tells the type of numbers from their bits. Two halves belong to one number if the lower is noise
 * wherever the upper changes a little; floats also keep to a narrow range of exponents.
 */
#include "arithmetic.h"
#include "sample.h"

#include <math.h>

enum {
    PIECES = 32,
    PIECE = 48, /* words */
    LAGS = 4,
    FEWEST_CHANGES = 24,
};

/* The sample as words of one size, each compared with the same channel of the next texel. */
struct words {
    double changes;  /* how many pairs differ in their upper halves */
    double low_jump; /* at those, as a share of a half's range */
    double high_jump;
    double low_moves; /* the share of those in which the lower halves differ too */
    bool low_is_spread;
    bool varied;
    /* As floats, the shares of those that are not zero: */
    double usual;
    double whole; /* integers, or bytes divided by 255 */
    double negative;
    double small; /* as 32-bit integers */
};

struct pieces {
    uint32_t count;
    uint64_t items[PIECES][PIECE];
    double values[PIECES][PIECE];
};

static void cut(const struct td_sample *sample, uint32_t type, struct pieces *pieces)
{
    uint64_t size = td_type_info(type)->bytes;
    pieces->count = 0;
    for (const struct td_window *w = sample->windows; w < sample->windows + sample->count; w++) {
        uint64_t fitting = w->length / size / PIECE;
        uint64_t count = td_min(fitting, PIECES / sample->count);
        for (uint64_t n = 0; n < count; n++, pieces->count++) {
            /* Uneven steps, so that the pieces do not all fall in one column. */
            uint64_t step = fitting / count, place = n * fitting / count + n * n * 7 % step;
            const uint8_t *bytes = sample->bytes + w->at + place * PIECE * size;
            td_to_doubles(type, bytes, PIECE, pieces->values[pieces->count]);
            for (uint32_t i = 0; i < PIECE; i++) {
                uint64_t word = 0;
                for (uint64_t byte = size; byte--;)
                    word = word << 8 | bytes[i * size + byte];
                pieces->items[pieces->count][i] = word;
            }
        }
    }
}

static uint64_t apart(uint64_t a, uint64_t b)
{
    return td_max(a, b) - td_min(a, b);
}

static uint32_t likeliest_lag(const struct pieces *pieces, uint32_t half)
{
    uint64_t least = UINT64_MAX;
    uint32_t best = 1;
    for (uint32_t lag = 1; lag <= LAGS; lag++) {
        uint64_t sum = 0;
        for (uint32_t p = 0; p < pieces->count; p++)
            for (uint32_t i = 0; i < PIECE - LAGS; i++)
                sum += apart(pieces->items[p][i] >> half, pieces->items[p][i + lag] >> half);
        best = sum < least ? lag : best;
        least = td_min(sum, least);
    }
    return best;
}

static void compare_halves(const struct pieces *pieces, uint32_t half, struct words *words)
{
    /* Without the bit that is the sign, if a half is a float. */
    uint64_t all = ((uint64_t)1 << half) - 1, mask = half > 8 ? all >> 1 : all, seen = 0;
    uint32_t lag = likeliest_lag(pieces, half), eighths[8] = {0}, filled = 0;
    for (uint32_t p = 0; p < pieces->count; p++)
        for (uint32_t i = 0; i + lag < PIECE; i++) {
            uint64_t a = pieces->items[p][i], b = pieces->items[p][i + lag];
            if (a >> half == b >> half)
                continue;
            words->changes++;
            words->low_jump += (double)apart(a & mask, b & mask);
            words->high_jump += (double)apart(a >> half & mask, b >> half & mask);
            words->low_moves += (a & all) != (b & all);
            eighths[(a & all) >> (half - 3)]++;
            seen |= (uint64_t)1 << (a * 0x9e3779b97f4a7c15U >> 58);
        }
    double changes = fmax(words->changes, 1);
    words->low_jump /= changes * (double)mask;
    words->high_jump /= changes * (double)mask;
    words->low_moves /= changes;
    for (size_t i = 0; i < TD_COUNT(eighths); i++)
        filled += eighths[i] > 0.02 * changes;
    words->low_is_spread = filled >= 6;
    words->varied = words->changes >= FEWEST_CHANGES && __builtin_popcountll(seen) >= 10;
}

static void weigh_values(const struct pieces *pieces, uint32_t type, struct words *words)
{
    double least = type == TD_TYPE_FLOAT16 ? 0x1p-11 : 1e-12;
    double most = type == TD_TYPE_FLOAT16 ? 0x1p12 : 1e12, count = 1e-9;
    for (uint32_t p = 0; p < pieces->count; p++)
        for (uint32_t i = 0; i < PIECE; i++) {
            double size = fabs(pieces->values[p][i]), level = size <= 1 ? size * 255 : size;
            if (size == 0)
                continue;
            count++;
            words->negative += signbit(pieces->values[p][i]) != 0;
            words->usual += size >= least && size <= most;
            if (level > 0.5 && level < 65536)
                words->whole += fabs(level - (int)(level + 0.5)) < 1e-4;
            words->small += (uint32_t)(pieces->items[p][i] + (1 << 23)) < 1 << 24;
        }
    words->usual /= count;
    words->whole /= count;
    words->negative /= count;
    words->small /= count;
}

static struct words words_of(const struct td_sample *sample, uint32_t float_type)
{
    struct pieces pieces;
    struct words words = {0};
    cut(sample, float_type, &pieces);
    compare_halves(&pieces, 4 * td_type_info(float_type)->bytes, &words);
    weigh_values(&pieces, float_type, &words);
    return words;
}

/* The lower half is noise, or else wraps round as it carries into the upper. */
static bool halves_join(const struct words *words, double noise, double wrap)
{
    return words->varied && words->low_jump > (words->low_is_spread ? noise : wrap) &&
           words->low_jump > 2.5 * words->high_jump;
}

static bool are_floats(const struct words *words, double noise)
{
    return (words->usual > 0.8 && halves_join(words, noise, 0.6)) ||
           (words->varied && words->whole > 0.97);
}

struct td_type_guess td_guess_type(const struct td_sample *sample, struct td_format declared)
{
    const struct td_type_traits *info = td_type_info(declared.type);
    const struct td_type_guess same = {declared.type, true};
    bool is_float = info->number == TD_NUMBER_FLOAT;
    /* No float is spread over all its bits, so little else is needed to tell a double's half. */
    struct words doubles = words_of(sample, TD_TYPE_FLOAT64);
    if (are_floats(&doubles, 0.05))
        return (struct td_type_guess){TD_TYPE_FLOAT64, true};
    struct words floats = words_of(sample, TD_TYPE_FLOAT32);
    if (are_floats(&floats, 0.2))
        return (struct td_type_guess){TD_TYPE_FLOAT32, floats.usual > 0.97};
    /* Opaque, bright RGBA would be small negative integers. */
    if (info->bytes == 4 && floats.small > 0.99 && floats.negative < 0.95)
        return is_float ? (struct td_type_guess){TD_TYPE_INT32, true} : same;

    struct words shorts = words_of(sample, TD_TYPE_FLOAT16);
    const struct words *own = info->bytes == 4 ? &floats : &doubles;
    bool absurd = is_float && info->bytes > 2 && own->varied && own->usual < 0.5;
    if (halves_join(&shorts, 0.2, 0.4) && info->bytes != 2) {
        bool pairs = floats.varied && floats.low_jump < 0.05 && floats.low_moves > 0.5;
        if (is_float && shorts.usual > 0.9)
            return (struct td_type_guess){TD_TYPE_FLOAT16, pairs && shorts.usual > 0.97};
        return (struct td_type_guess){TD_TYPE_UINT16, info->bytes == 1 && declared.channels == 1};
    }
    bool bytes = shorts.varied && shorts.low_jump < 0.2 && shorts.low_moves > 0.1;
    return bytes && info->bytes > 1 ? (struct td_type_guess){TD_TYPE_UINT8, absurd} : same;
}
