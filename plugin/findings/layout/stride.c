/*
 * The stride with the least misfit wins. Waves, tiles and slanted patterns line up at other strides
 * than their own, so it must then stand some tests.
 */
#include "stride.h"

#include "arithmetic.h"

#include <math.h>

/* The share of rows with a jump that marks a picture's edge. Chance gives 0.1. */
#define SEAM 0.35
#define CLEAR_SEAM 0.6

enum {
    FEWEST_TEXELS = 8,
    FEWEST_ROWS = 4,
    NEAR_TEXELS = 4,
};

struct trial {
    uint64_t stride;
    double misfit;
    bool suspected;
};

struct contest {
    const struct td_series *series;
    const struct td_stride_question *question;
    uint64_t shortest, longest, step;
    struct td_columns all;
    double declared; /* its misfit */
    uint32_t count;
    struct trial trials[TD_MOST_SUSPECTS + TD_SCANNED_LAGS + 1];
};

static double misfit(const struct contest *contest, uint64_t lag)
{
    return td_series_misfit(contest->series, contest->all, lag);
}

static bool is_allowed(const struct contest *contest, uint64_t stride)
{
    return stride >= contest->shortest && stride <= contest->longest &&
           stride != contest->question->image;
}

static void enter(struct contest *contest, uint64_t stride, bool suspected)
{
    for (uint32_t i = 0; i < contest->count; i++)
        if (contest->trials[i].stride == stride)
            return;
    if (is_allowed(contest, stride))
        contest->trials[contest->count++] =
            (struct trial){stride, misfit(contest, stride), suspected};
}

/* The scan is coarse: the neighbours of its result compete on more data. */
static uint64_t refined(const struct contest *contest, uint64_t lag)
{
    uint64_t best = lag, texel = contest->series->channels;
    double least = INFINITY;
    for (uint64_t other = lag - td_min(lag, 2 * texel); other <= lag + 2 * texel; other += texel) {
        double found = is_allowed(contest, other) ? misfit(contest, other) : INFINITY;
        best = found < least ? other : best;
        least = fmin(found, least);
    }
    return best;
}

/* The misfit of rows that are shifted well aside. */
static double by_chance(const struct contest *contest, uint64_t stride)
{
    static const double shifts[] = {0.19, 0.31, 0.43};
    uint64_t texel = contest->series->channels;
    double sum = 0;
    for (size_t i = 0; i < TD_COUNT(shifts); i++)
        sum += misfit(contest, stride - (uint64_t)(shifts[i] * (double)stride) / texel * texel);
    return sum / 3;
}

static const struct trial *winner(const struct contest *contest)
{
    const struct trial *best = NULL;
    double least = INFINITY;
    for (const struct trial *t = contest->trials; t < contest->trials + contest->count; t++) {
        bool has_edge =
            t->misfit < 1.5 * least && td_series_seam(contest->series, t->stride, 0, 0) > SEAM;
        double handicapped = t->misfit * (t->suspected ? 1 : 1.1) * (has_edge ? 1 : 1.25);
        best = handicapped < 0.99 * least ? t : best;
        least = best == t ? handicapped : least;
    }
    return best;
}

/* Tiles are alike within a declared row, but no longer across its end. */
static bool holds_across_rows(const struct contest *contest, const struct trial *best)
{
    uint64_t stride = best->stride, declared = contest->question->declared,
             split = declared - stride % declared;
    const struct td_columns sides[] = {{declared, 0, split, contest->all.reach},
                                       {declared, split, declared, contest->all.reach}};
    double found[2];
    for (uint32_t i = 0; i < 2; i++) {
        found[i] = td_series_misfit(contest->series, sides[i], stride);
        if (16 * (sides[i].to - sides[i].from) >= declared &&
            found[i] > 0.97 * td_series_misfit(contest->series, sides[i], declared))
            return false;
    }
    return best->suspected || declared % stride || found[1] < 2 * found[0];
}

static uint64_t off_multiple(uint64_t lag, uint64_t stride)
{
    return td_min(lag % stride, stride - lag % stride);
}

/* A pattern has other lags that are as good. */
static bool has_rival(const struct contest *contest, const struct trial *best, double chance)
{
    for (const struct trial *t = contest->trials; t < contest->trials + contest->count; t++)
        if (off_multiple(t->stride, best->stride) > 3 * contest->series->channels &&
            t->misfit < best->misfit + (chance - best->misfit) / 8 && !t->suspected)
            return true;
    return false;
}

/* A picture changes more over several rows than over one. Stripes, stood upright, do not. */
static bool develops(const struct contest *contest, uint64_t stride)
{
    uint64_t rows = td_min(4, contest->series->shortest * 3 / 4 / stride);
    struct td_columns all = {1, 0, 1, rows * stride};
    double next = td_series_misfit(contest->series, all, stride);
    for (uint64_t row = 2; row <= rows; row++)
        if (td_series_misfit(contest->series, all, row * stride) < 1.12 * next)
            return false;
    return true;
}

/* The data ends just where all the rows would, or blank padding ends each. */
static bool memory_agrees(const struct contest *contest, const struct trial *best)
{
    const struct td_stride_question *question = contest->question;
    if (best->stride > question->declared)
        return best->suspected && best->stride >= question->row + 8 &&
               td_series_is_padded(contest->series, best->stride, question->row);
    return question->used < question->rows &&
           question->used == td_divide_up(best->stride * question->rows, question->declared);
}

/* Masks, and values that jump from one texel to the next, line up by accident too easily. */
static bool is_picture(const struct td_series *series, double chance)
{
    return !series->is_drawn && chance > 1.5 * series->roughness;
}

/* Dithering, mosaics and unstable solvers alternate, and so line up every other row. */
static bool alternates(const struct contest *contest, uint64_t stride, double chance)
{
    uint64_t declared = contest->question->declared;
    if (stride % declared)
        return false;
    return !is_picture(contest->series, chance) ||
           (contest->series->channels == 2 &&
            fmin(misfit(contest, declared - 1), misfit(contest, declared + 1)) < chance / 2);
}

static bool is_near(const struct contest *contest, uint64_t stride)
{
    return off_multiple(stride, contest->question->declared) <=
           NEAR_TEXELS * (uint64_t)contest->series->channels;
}

/* Where the sign alternates along both axes, rows line up as well to one side as to the other. */
static bool is_chequered(const struct contest *contest, uint64_t stride)
{
    uint64_t declared = contest->question->declared, off = off_multiple(stride, declared);
    return off && is_near(contest, stride) && off < declared &&
           fmax(misfit(contest, declared - off), misfit(contest, declared + off)) <
               0.9 * contest->declared;
}

/* With no edge to go by, the picture itself may lean that way, or repeat every other row. */
static bool convinces_without_edge(const struct contest *contest, const struct trial *best,
                                   bool explained, double chance)
{
    uint64_t declared = contest->question->declared, stride = best->stride;
    if (is_near(contest, stride) && 2 * stride > 3 * declared &&
        (!explained || contest->declared < 0.7 * chance))
        return false;
    /* A shear would carry the picture through the ends of the declared rows. */
    if (declared % stride && td_series_at_ends(contest->series, declared) < 0.4 &&
        td_series_at_ends(contest->series, declared) <= td_series_at_ends(contest->series, stride))
        return false;
    double gain = best->misfit / contest->declared, depth = best->misfit / chance;
    if (explained || memory_agrees(contest, best))
        return depth < 0.8 && gain < (stride % declared ? 0.85 : 0.65);
    return depth < 0.28 && gain < 0.65;
}

static bool convinces(const struct contest *contest, const struct trial *best, double chance)
{
    const struct td_series *series = contest->series;
    uint64_t declared = contest->question->declared, stride = best->stride;
    double old_edge = td_series_seam(series, declared, 0, stride);
    double new_edge = td_series_seam(series, stride, 0, declared % stride ? 0 : declared);
    bool edge_moves = new_edge > CLEAR_SEAM && old_edge < 0.2;
    bool repeats = best->misfit < 1.02 * TD_LEAST_MISFIT * series->roughness;
    /* In a smooth field, a small shift costs little but for the edge. */
    bool is_slight = is_near(contest, stride) && edge_moves && declared % stride;
    bool is_better = best->misfit < 0.95 * contest->declared && holds_across_rows(contest, best);
    if (best->misfit > 0.9 * chance || !(is_better || is_slight))
        return false;
    /* Padding starts with an edge too. */
    if (best->suspected && memory_agrees(contest, best) &&
        (stride % declared ? old_edge <= fmax(new_edge, CLEAR_SEAM) : !repeats))
        return true;
    if (repeats || old_edge > fmax(SEAM, new_edge / 2) || !develops(contest, stride) ||
        alternates(contest, stride, chance) || (is_chequered(contest, stride) && !edge_moves))
        return false;

    bool is_pattern = has_rival(contest, best, chance) || td_series_slant(series, stride) > 0.8;
    bool explained = best->suspected && !(is_near(contest, stride) && 2 * stride < 3 * declared);
    if (!is_picture(series, chance) && (!explained || is_pattern))
        return false;
    if (is_pattern)
        return edge_moves;
    return new_edge > fmax(SEAM, 2 * old_edge) ||
           convinces_without_edge(contest, best, explained, chance);
}

struct td_error *td_stride_find(const struct td_series *series,
                                const struct td_stride_question *question,
                                struct td_stride_answer *answer)
{
    uint64_t declared = question->declared, texel = series->channels;
    struct contest contest = {.series = series,
                              .question = question,
                              .shortest = FEWEST_TEXELS * texel,
                              .longest = series->shortest * series->count / FEWEST_ROWS,
                              .step = texel == 3 ? 1 : texel};
    *answer = (struct td_stride_answer){.misfit = 1};
    contest.longest = td_min(contest.longest, series->shortest * 2 / 3);
    if (!(series->roughness > 0) || declared > contest.longest || declared < FEWEST_ROWS)
        return NULL;
    uint64_t last = td_min(2 * declared + 16, contest.longest), reach = td_max(last, declared);
    for (uint32_t i = 0; i < question->count; i++)
        if (is_allowed(&contest, question->suspects[i]))
            reach = td_max(reach, question->suspects[i]);
    contest.longest = reach;
    contest.all = (struct td_columns){1, 0, 1, reach};
    contest.declared = misfit(&contest, declared);
    enter(&contest, declared, true);
    for (uint32_t i = 0; i < question->count; i++)
        enter(&contest, question->suspects[i], true);

    /* Rows that plainly line up, with an edge where they end, spare the scan. */
    uint64_t lags[TD_SCANNED_LAGS] = {declared % (2 * texel) ? 0 : declared / 2};
    if (td_series_seam(series, declared, 0, 0) < 0.7 ||
        contest.declared > 0.6 * by_chance(&contest, declared))
        TD_TRY(td_series_scan(series, td_max(declared / 4 / texel * texel, contest.shortest), last,
                              contest.step, lags));
    for (uint32_t i = 0; i < TD_SCANNED_LAGS && lags[i]; i++)
        enter(&contest, i < 2 ? refined(&contest, lags[i]) : lags[i], false);

    const struct trial *best = winner(&contest);
    if (!best || best->stride == declared)
        return NULL;
    double chance = by_chance(&contest, best->stride);
    answer->leader = best->stride;
    if (convinces(&contest, best, chance)) {
        answer->stride = best->stride;
        answer->misfit = best->misfit / chance;
    }
    return NULL;
}
