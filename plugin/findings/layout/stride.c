/*
 * Finds the stride in two stages. First the declared stride, the suspects and the best lags of a
 * scan become candidates, and the one with the least misfit is chosen. But waves, tiles and slanted
 * patterns line up at other strides than their own, so is_convincing then asks for more evidence.
 *
 * Misfits are held against that of the declared stride, and against "chance", which is the misfit
 * of rows that have nothing to do with each other. All the thresholds were tuned (see search.h).
 */
#include "stride.h"

#include "arithmetic.h"

#include <math.h>

/* These are shares of rows that have a seam. Chance gives 0.1. */
#define NO_SEAM 0.2
#define SEAM 0.35
#define CLEAR_SEAM 0.6
#define OBVIOUS_SEAM 0.7

/* In choosing the best candidate, these factors apply to misfits. */
#define UNSUSPECTED_PENALTY 1.1
#define SEAMLESS_PENALTY 1.25
#define WORTH_SEEKING_SEAM 1.5 /* one that is this much worse than the best cannot win anyway */
#define TO_BEAT_EARLIER 0.99   /* so a near tie goes to the earlier and likelier candidate */

/* A candidate's misfit must be below these shares of the declared stride's. */
#define BETTER 0.95
#define BETTER_ON_EACH_SIDE 0.97 /* in holds_across_row_ends */
#define CLEARLY_BETTER 0.85      /* with no seam, but with other support */
#define FAR_BETTER 0.65 /* with neither; or with no seam, at a multiple of the declared stride */

/* It must also be below these shares of chance. */
#define BEATS_CHANCE 0.9
#define CLEARLY_BEATS_CHANCE 0.8 /* with no seam, but with other support */
#define FAR_BEATS_CHANCE 0.28    /* with neither */

/* The declared rows fit fairly, or well, if their misfit is below these shares of chance. */
#define DECLARED_FITS_FAIRLY 0.7
#define DECLARED_FITS_WELL 0.6

/* These tell a picture from a pattern. */
#define EXACT_REPEAT 1.02  /* rows repeat if their misfit is below this times the least possible */
#define LEAST_GROWTH 1.12  /* of a picture's misfit, from one row apart to several */
#define PICTURE_CHANCE 1.5 /* in a picture, chance is more than this times the roughness */
#define CHEQUERED_FIT                                                                              \
    0.9                   /* both diagonals are below this share of the declared stride's misfit   \
                           */
#define PATTERN_SLANT 0.8 /* a picture has no more slant than this */
#define QUIET_ENDS 0.4    /* the ends of rows are quiet below this share of the roughness */

enum {
    FEWEST_TEXELS = 8,     /* in a candidate's row */
    FEWEST_ROWS = 4,       /* of a candidate, in the whole sample */
    SHORTEST_DECLARED = 4, /* numbers in a declared stride that is worth checking */
    FEWEST_PADDING = 8,    /* numbers of blank padding in a row, for it to count as evidence */
    NEAR_TEXELS = 4,       /* a stride this close to a multiple of the declared one is "near" */
    /* The scan runs from a quarter of the declared stride to a little past twice that stride. */
    SCAN_DIVISOR = 4,
    SCAN_EXCESS = 16,
    REFINED_LAGS = 2,    /* how many of the scan's best lags are refined */
    REFINING_TEXELS = 2, /* how far to each side that looks */
    RIVAL_TEXELS = 3,    /* a rival lies further than this from every multiple of the best stride */
    RIVAL_DIVISOR = 8,   /* its misfit is within 1/8 of the way from the best one's to chance */
    GROWTH_ROWS = 4,     /* the most rows apart at which the misfit's growth is measured */
    NARROW_SIDE_DIVISOR = 16, /* holds_across_row_ends skips a side of under 1/16 of a row */
};

struct stride_candidate {
    uint64_t stride;
    double misfit;
    bool suspected;
};

struct stride_search {
    const struct td_series *series;
    const struct td_stride_question *question;
    uint64_t shortest, longest; /* the strides that a candidate may have */
    uint64_t step;              /* between the lags that are scanned */
    struct td_columns all;      /* the numbers that every candidate is measured on */
    double declared_misfit;
    uint32_t count;
    struct stride_candidate candidates[TD_MOST_SUSPECTS + TD_SCANNED_LAGS + 1];
};

static double misfit(const struct stride_search *search, uint64_t lag)
{
    return td_series_misfit(search->series, search->all, lag);
}

/* The next image of a volume is alike too, but the distance to it is not a stride. */
static bool is_allowed(const struct stride_search *search, uint64_t stride)
{
    return stride >= search->shortest && stride <= search->longest &&
           stride != search->question->image;
}

static void add_candidate(struct stride_search *search, uint64_t stride, bool suspected)
{
    for (uint32_t i = 0; i < search->count; i++)
        if (search->candidates[i].stride == stride)
            return;
    if (is_allowed(search, stride))
        search->candidates[search->count++] =
            (struct stride_candidate){stride, misfit(search, stride), suspected};
}

/*
 * The scan is coarse, so this measures the neighbours of a lag on more data, and returns the best.
 */
static uint64_t refined(const struct stride_search *search, uint64_t lag)
{
    uint64_t best = lag, texel = search->series->channels;
    double least = INFINITY;
    for (uint64_t other = lag - td_min(lag, REFINING_TEXELS * texel);
         other <= lag + REFINING_TEXELS * texel; other += texel) {
        double found = is_allowed(search, other) ? misfit(search, other) : INFINITY;
        best = found < least ? other : best;
        least = fmin(found, least);
    }
    return best;
}

/* Estimates chance as the mean misfit of rows that are shifted well aside. */
static double chance_misfit(const struct stride_search *search, uint64_t stride)
{
    /* These are shares of a row. */
    static const double shifts[] = {0.19, 0.31, 0.43};
    uint64_t texel = search->series->channels;
    double sum = 0;
    for (size_t i = 0; i < TD_COUNT(shifts); i++)
        sum += misfit(search, stride - (uint64_t)(shifts[i] * (double)stride) / texel * texel);
    return sum / 3;
}

/* Returns the candidate with the least misfit, after favouring suspects and those with a seam. */
static const struct stride_candidate *best_candidate(const struct stride_search *search)
{
    const struct stride_candidate *best = NULL;
    double least = INFINITY;
    for (const struct stride_candidate *each = search->candidates;
         each < search->candidates + search->count; each++) {
        bool has_seam = each->misfit < WORTH_SEEKING_SEAM * least &&
                        td_series_seam(search->series, each->stride, 0, 0) > SEAM;
        double penalised = each->misfit * (each->suspected ? 1 : UNSUSPECTED_PENALTY) *
                           (has_seam ? 1 : SEAMLESS_PENALTY);
        best = penalised < TO_BEAT_EARLIER * least ? each : best;
        least = best == each ? penalised : least;
    }
    return best;
}

/*
 * Tiles are alike within a declared row, but no longer across its end. So this splits the declared
 * columns into two sides, by whether the step of one stride takes them past one more end of a row.
 * A true stride is better than the declared one on both sides.
 */
static bool holds_across_row_ends(const struct stride_search *search,
                                  const struct stride_candidate *best)
{
    uint64_t stride = best->stride, declared = search->question->declared,
             split = declared - stride % declared;
    const struct td_columns sides[] = {{declared, 0, split, search->all.reach},
                                       {declared, split, declared, search->all.reach}};
    double found[2];
    for (uint32_t i = 0; i < 2; i++) {
        found[i] = td_series_misfit(search->series, sides[i], stride);
        if (NARROW_SIDE_DIVISOR * (sides[i].to - sides[i].from) >= declared &&
            found[i] > BETTER_ON_EACH_SIDE * td_series_misfit(search->series, sides[i], declared))
            return false;
    }
    return best->suspected || declared % stride || found[1] < 2 * found[0];
}

/* Returns how far `lag` is from the nearest multiple of `stride`. */
static uint64_t off_multiple(uint64_t lag, uint64_t stride)
{
    return td_min(lag % stride, stride - lag % stride);
}

/* A pattern has "rivals": lags that are about as good as the best stride, but unrelated to it. */
static bool has_rival(const struct stride_search *search, const struct stride_candidate *best,
                      double chance)
{
    for (const struct stride_candidate *each = search->candidates;
         each < search->candidates + search->count; each++)
        if (off_multiple(each->stride, best->stride) > RIVAL_TEXELS * search->series->channels &&
            each->misfit < best->misfit + (chance - best->misfit) / RIVAL_DIVISOR &&
            !each->suspected)
            return true;
    return false;
}

/* A picture changes more over several rows than over one. Stripes, stood upright, do not. */
static bool misfit_grows(const struct stride_search *search, uint64_t stride)
{
    uint64_t rows = td_min(GROWTH_ROWS, search->series->shortest_window * 3 / 4 / stride);
    struct td_columns all = {1, 0, 1, rows * stride};
    double next = td_series_misfit(search->series, all, stride);
    for (uint64_t row = 2; row <= rows; row++)
        if (td_series_misfit(search->series, all, row * stride) < LEAST_GROWTH * next)
            return false;
    return true;
}

/*
 * Returns whether the empty parts of the memory support the stride. A longer stride needs blank
 * padding at the end of each row. With a shorter one, the data must end just where its last row
 * would.
 */
static bool memory_agrees(const struct stride_search *search, const struct stride_candidate *best)
{
    const struct td_stride_question *question = search->question;
    if (best->stride > question->declared)
        return best->suspected && best->stride >= question->row + FEWEST_PADDING &&
               td_series_is_padded(search->series, best->stride, question->row);
    return question->used < question->rows &&
           question->used == td_divide_up(best->stride * question->rows, question->declared);
}

/*
 * Masks, and values that jump from one texel to the next, are not taken for pictures, since they
 * line up by accident too easily.
 */
static bool is_picture(const struct td_series *series, double chance)
{
    return !series->has_few_values && chance > PICTURE_CHANCE * series->roughness;
}

/* Dithering, mosaics and unstable solvers alternate, and so line up every other row. */
static bool alternates(const struct stride_search *search, uint64_t stride, double chance)
{
    uint64_t declared = search->question->declared;
    if (stride % declared)
        return false;
    return !is_picture(search->series, chance) ||
           (search->series->channels == 2 &&
            fmin(misfit(search, declared - 1), misfit(search, declared + 1)) < chance / 2);
}

static bool is_near_declared(const struct stride_search *search, uint64_t stride)
{
    return off_multiple(stride, search->question->declared) <=
           NEAR_TEXELS * (uint64_t)search->series->channels;
}

/* Where the sign alternates along both axes, rows line up as well to one side as to the other. */
static bool is_chequered(const struct stride_search *search, uint64_t stride)
{
    uint64_t declared = search->question->declared, off = off_multiple(stride, declared);
    return off && is_near_declared(search, stride) && off < declared &&
           fmax(misfit(search, declared - off), misfit(search, declared + off)) <
               CHEQUERED_FIT * search->declared_misfit;
}

/*
 * With no seam to go by, the picture itself may lean that way, or repeat every other row, so the
 * fit has to be much better. `explained` says that a known mistake gives this stride.
 */
static bool is_convincing_without_seam(const struct stride_search *search,
                                       const struct stride_candidate *best, bool explained,
                                       double chance)
{
    uint64_t declared = search->question->declared, stride = best->stride;
    /* Such a stride is about two or more declared rows. */
    if (is_near_declared(search, stride) && 2 * stride > 3 * declared &&
        (!explained || search->declared_misfit < DECLARED_FITS_FAIRLY * chance))
        return false;
    /*
     * A shear would carry the picture through the ends of the declared rows, so they would not be
     * quiet.
     */
    if (declared % stride && td_series_end_roughness(search->series, declared) < QUIET_ENDS &&
        td_series_end_roughness(search->series, declared) <=
            td_series_end_roughness(search->series, stride))
        return false;
    double of_declared = best->misfit / search->declared_misfit, of_chance = best->misfit / chance;
    if (explained || memory_agrees(search, best))
        return of_chance < CLEARLY_BEATS_CHANCE &&
               of_declared < (stride % declared ? CLEARLY_BETTER : FAR_BETTER);
    return of_chance < FAR_BEATS_CHANCE && of_declared < FAR_BETTER;
}

/*
 * Returns whether there is enough evidence to report the best candidate. It must fit better than
 * both chance and the declared stride. Then it needs the support of the memory or of a seam, or
 * else a much better fit.
 */
static bool is_convincing(const struct stride_search *search, const struct stride_candidate *best,
                          double chance)
{
    const struct td_series *series = search->series;
    uint64_t declared = search->question->declared, stride = best->stride;
    double old_seam = td_series_seam(series, declared, 0, stride);
    double new_seam = td_series_seam(series, stride, 0, declared % stride ? 0 : declared);
    bool seam_moves = new_seam > CLEAR_SEAM && old_seam < NO_SEAM;
    bool repeats = best->misfit < EXACT_REPEAT * TD_LEAST_MISFIT * series->roughness;
    /* In a smooth field a small shift hardly changes the misfit, and only the seam shows it. */
    bool is_slight_shift = is_near_declared(search, stride) && seam_moves && declared % stride;
    bool is_better =
        best->misfit < BETTER * search->declared_misfit && holds_across_row_ends(search, best);
    if (best->misfit > BEATS_CHANCE * chance || !(is_better || is_slight_shift))
        return false;
    /* Padding starts with a jump too, so here a seam at the declared stride counts for less. */
    if (best->suspected && memory_agrees(search, best) &&
        (stride % declared ? old_seam <= fmax(new_seam, CLEAR_SEAM) : !repeats))
        return true;
    if (repeats || old_seam > fmax(SEAM, new_seam / 2) || !misfit_grows(search, stride) ||
        alternates(search, stride, chance) || (is_chequered(search, stride) && !seam_moves))
        return false;

    bool is_pattern =
        has_rival(search, best, chance) || td_series_slant(series, stride) > PATTERN_SLANT;
    /* A suspect within a few texels of the declared stride does not count as explained. */
    bool explained =
        best->suspected && !(is_near_declared(search, stride) && 2 * stride < 3 * declared);
    if (!is_picture(series, chance) && (!explained || is_pattern))
        return false;
    if (is_pattern)
        return seam_moves;
    return new_seam > fmax(SEAM, 2 * old_seam) ||
           is_convincing_without_seam(search, best, explained, chance);
}

struct td_error *td_stride_find(const struct td_series *series,
                                const struct td_stride_question *question,
                                struct td_stride_answer *answer)
{
    uint64_t declared = question->declared, texel = series->channels;
    struct stride_search search = {.series = series,
                                   .question = question,
                                   .shortest = FEWEST_TEXELS * texel,
                                   .longest = series->shortest_window * series->count / FEWEST_ROWS,
                                   .step = texel == 3 ? 1 : texel};
    *answer = (struct td_stride_answer){.misfit = 1};
    search.longest = td_min(search.longest, series->shortest_window * 2 / 3);
    if (!(series->roughness > 0) || declared > search.longest || declared < SHORTEST_DECLARED)
        return NULL;
    uint64_t last = td_min(2 * declared + SCAN_EXCESS, search.longest),
             reach = td_max(last, declared);
    for (uint32_t i = 0; i < question->count; i++)
        if (is_allowed(&search, question->suspects[i]))
            reach = td_max(reach, question->suspects[i]);
    search.longest = reach;
    search.all = (struct td_columns){1, 0, 1, reach};
    search.declared_misfit = misfit(&search, declared);
    add_candidate(&search, declared, true);
    for (uint32_t i = 0; i < question->count; i++)
        add_candidate(&search, question->suspects[i], true);

    /*
     * If the declared rows plainly line up, and have a seam where they end, the scan is skipped.
     * Only half the declared stride is then tried in its place.
     */
    uint64_t lags[TD_SCANNED_LAGS] = {declared % (2 * texel) ? 0 : declared / 2};
    if (td_series_seam(series, declared, 0, 0) < OBVIOUS_SEAM ||
        search.declared_misfit > DECLARED_FITS_WELL * chance_misfit(&search, declared))
        TD_TRY(td_series_scan(series,
                              td_max(declared / SCAN_DIVISOR / texel * texel, search.shortest),
                              last, search.step, lags));
    for (uint32_t i = 0; i < TD_SCANNED_LAGS && lags[i]; i++)
        add_candidate(&search, i < REFINED_LAGS ? refined(&search, lags[i]) : lags[i], false);

    const struct stride_candidate *best = best_candidate(&search);
    if (!best || best->stride == declared)
        return NULL;
    double chance = chance_misfit(&search, best->stride);
    answer->best_guess = best->stride;
    if (is_convincing(&search, best, chance)) {
        answer->stride = best->stride;
        answer->misfit = best->misfit / chance;
    }
    return NULL;
}
