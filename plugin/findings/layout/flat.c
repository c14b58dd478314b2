/* Guesses the format and the row length of bytes that nothing describes. */
#include "flat.h"

#include "chunks.h"
#include "cleanup.h"

enum {
    FORMAT_WINDOW = 3072, /* bytes in each window of the sample for a format */
    FEWEST_WORDS = 4,     /* to judge a type by */
    SHORTEST_ROW = 8,     /* in texels */
    LONGEST_ROW = 8192,
    FEWEST_ROWS = 8,
    WIDEST = 16,     /* No image is more than this many times as wide as it is high. */
    WINDOW_ROWS = 3, /* of the longest kind, in each window of the sample for a row length */
    SIGN_OF_16 = 0x8000,
    /* Two halves of a word that differ by less than this are taken for neighbouring numbers. */
    NEAR_HALVES = 0x600,
    NEAR_BYTES = 32, /* The same goes for two bytes. */
    SMALL_INTEGER = 1 << 16,
    SHIFTED_BY =
        16, /* Video keeps 10 or 12 bits at the top of 16, so each is a multiple of this. */
};

/* These are the bits of the NaN that arithmetic on a GPU gives. */
#define GPU_NAN INT32_MAX
/* A type must suit this share of the words that are counted. */
#define NEARLY_ALL 0.97
/* The floats of pictures have sizes between these, and their float16s up to the third. */
#define LEAST_USUAL 1e-9
#define MOST_USUAL 1e9
#define MOST_USUAL_FLOAT16 256.0
#define LEAST_USUAL_FLOAT16 0x1p-11
#define MOST_FLOAT16S 0.9
/* A row length's misfit must be below this share of that of rows which are shifted aside. */
#define BEATS_CHANCE 0.7
/* A longer row must have less than this share of a shorter one's misfit. */
#define TO_BEAT_SHORTER 0.95

static bool read_sample(const void *bytes, struct td_rows rows, struct td_sample *sample)
{
    struct td_memory *memory;
    if (rows.start >= rows.end || !td_succeeded(td_memory_over_buffer(bytes, rows.end, &memory)))
        return false;
    bool is_read = td_succeeded(td_sample_read(memory, &rows, sample));
    td_memory_destroy(memory);
    return is_read && sample->count;
}

/*
 * These count words of four bytes by what they could be. A word of equal bytes is left out, since
 * padding and masks are made of those.
 */
struct word_counts {
    double all, floats, small, near_halves, float16s, odd_places, shifted, far_bytes;
};

static bool is_within(double value, double least, double most)
{
    return value == 0 || (fabs(value) >= least && fabs(value) <= most);
}

static struct word_counts count_words(const struct td_sample *sample)
{
    struct word_counts counts = {0};
    for (const struct td_window *w = sample->windows; w < sample->windows + sample->count; w++)
        for (uint64_t i = 0; i < w->length / sizeof(float); i++) {
            const uint8_t *bytes = sample->bytes + w->at + i * sizeof(float);
            union {
                float number;
                int32_t integer;
                uint16_t halves[2];
            } word;
            double halves[2];
            memcpy(&word, bytes, sizeof word);
            if (!memcmp(bytes, bytes + 1, sizeof word - 1))
                continue;
            td_to_doubles(TD_TYPE_FLOAT16, bytes, 2, halves);
            counts.all++;
            counts.odd_places += i % 2 != 0;
            counts.floats +=
                is_within(word.number, LEAST_USUAL, MOST_USUAL) || word.integer == GPU_NAN;
            counts.shifted += !((word.halves[0] | word.halves[1]) % SHIFTED_BY);
            counts.far_bytes += abs(bytes[0] - bytes[1]) > NEAR_BYTES;
            counts.small += word.integer > -SMALL_INTEGER && word.integer < SMALL_INTEGER;
            counts.near_halves +=
                abs(word.halves[0] % SIGN_OF_16 - word.halves[1] % SIGN_OF_16) < NEAR_HALVES;
            counts.float16s += is_within(halves[0], LEAST_USUAL_FLOAT16, MOST_USUAL_FLOAT16) &&
                               is_within(halves[1], LEAST_USUAL_FLOAT16, MOST_USUAL_FLOAT16);
        }
    return counts;
}

/*
 * td_guess_type keeps a declared type unless the bits are varied enough to refute it. Here there is
 * none to keep, so ramps, masks and constants are judged by the sizes of their values.
 */
static uint32_t guess_type(const struct td_sample *sample)
{
    struct word_counts counts = count_words(sample);
    double enough = NEARLY_ALL * counts.all;
    if (counts.all < FEWEST_WORDS)
        return TD_TYPE_UNKNOWN;
    uint32_t type = td_guess_type(sample, (struct td_format){TD_TYPE_UINT8, 1}).type;
    if (type == TD_TYPE_FLOAT32 || type == TD_TYPE_FLOAT64)
        return type;
    if (counts.floats >= enough && counts.near_halves < counts.all / 2 &&
        (type != TD_TYPE_UINT16 || counts.float16s < MOST_FLOAT16S * counts.all))
        return counts.odd_places == counts.all ? TD_TYPE_FLOAT64 : TD_TYPE_FLOAT32;
    if (counts.small >= enough)
        return TD_TYPE_INT32;
    if (counts.shifted >= enough ||
        (counts.float16s >= enough && counts.far_bytes > counts.all / 2))
        type = TD_TYPE_UINT16;
    return type == TD_TYPE_UINT16 && counts.float16s >= MOST_FLOAT16S * counts.all ? TD_TYPE_FLOAT16
                                                                                   : type;
}

struct td_format td_guess_format(const void *bytes, struct td_rows rows, uint32_t type)
{
    TD_CLEANUP(td_sample_free) struct td_sample sample = {0};
    TD_CLEANUP(td_series_free) struct td_series series = {0};
    struct td_format format = {type, 0};
    rows.window = FORMAT_WINDOW;
    if (!read_sample(bytes, rows, &sample))
        return format;
    format.type = type ? type : guess_type(&sample);
    if (format.type &&
        td_succeeded(td_series_create(&sample, (struct td_format){format.type, 1}, &series)) &&
        series.roughness > 0)
        format.channels = series.evident_channels;
    return format;
}

uint64_t td_find_row_length(const void *bytes, uint64_t length, struct td_format format,
                            uint64_t texels)
{
    TD_CLEANUP(td_sample_free) struct td_sample sample = {0};
    TD_CLEANUP(td_series_free) struct td_series series = {0};
    uint64_t texel = td_format_bytes(format), best = 0;
    uint64_t longest =
        td_min(td_min(texels / FEWEST_ROWS, LONGEST_ROW), (uint64_t)sqrt((double)texels * WIDEST));
    uint64_t end = td_min(length, texels * texel);
    struct td_rows rows = {end, end, 0, end, WINDOW_ROWS * longest * texel};
    if (longest < SHORTEST_ROW || !read_sample(bytes, rows, &sample) ||
        !td_succeeded(td_series_create(&sample, format, &series)) || !(series.roughness > 0) ||
        series.shortest_window < 2 * longest * format.channels)
        return 0;
    struct td_columns all = {1, 0, 1, longest * format.channels};
    double least = INFINITY;
    for (uint64_t width = SHORTEST_ROW; width <= longest; width++) {
        if (texels % width)
            continue;
        double misfit = td_series_misfit(&series, all, width * format.channels);
        /* Along one row, texels are the more alike the closer they are. Rows are alike again. */
        uint64_t aside = (width - width / 3) * format.channels;
        if (misfit < TO_BEAT_SHORTER * least &&
            misfit < BEATS_CHANCE * td_series_misfit(&series, all, aside)) {
            best = width;
            least = misfit;
        }
    }
    return best;
}
