#include "passes.h"

#include "texels/stats/tally.h"

#include <math.h>

/* Up to this size the texels are kept between the passes; more is cheaper to read again. */
#define HELD_BYTES ((uint64_t)64 << 20)
/*
 * These are the numbers of values to sample. The first is small because every stretched picture
 * pays for it.
 */
#define OUTLIER_SAMPLE 4096
#define PERCENTILE_SAMPLE (1 << 20)

/* These are the things that one pass does with the texels. Each is optional. */
struct tasks {
    struct td_passes *passes;
    struct td_ends *ends;
    const struct td_spread *spread;
    struct td_outside *outside;
    td_visitor visit;
    td_follower follow;
    void *context;
};

static void do_tasks(void *context, const struct td_run *run)
{
    const struct tasks *tasks = context;
    if (tasks->ends)
        td_ends_add(tasks->ends, run);
    if (tasks->spread)
        td_spread_add(tasks->spread, run, tasks->passes->before);
    if (tasks->outside)
        td_outside_add(tasks->outside, run, tasks->passes->before);
    if (tasks->visit)
        tasks->visit(tasks->context, run);
}

/* Gathers statistics too, unless `stats` is NULL. */
static struct td_error *pass_over(struct td_passes *self, struct tasks tasks,
                                  struct td_stats *stats)
{
    tasks.passes = self;
    self->before = 0;
    for (uint32_t i = 0; i < self->count; i++) {
        struct td_pass pass = {.source = self->source,
                               .part = &self->parts[i],
                               .visit = do_tasks,
                               .visit_context = &tasks,
                               .follow = tasks.follow,
                               .drain_context = tasks.context,
                               .held = self->holds ? &self->held[i] : NULL};
        self->part = i;
        TD_TRY(stats ? td_pass_run_with_stats(&pass, &stats[i]) : td_pass_run(&pass));
        self->before += td_part_texels(&self->parts[i]);
    }
    return NULL;
}

/* Narrows a range that spans all the values, to a percentile or to those that are not outliers. */
static struct td_error *clip(struct td_passes *self, struct td_spread *spread)
{
    struct td_style *style = self->style;
    double fill = style->mapping.has_fill ? style->mapping.fill_value : NAN;
    struct td_value_range all = {style->mapping.low, style->mapping.high}, range;
    td_spread_narrow(spread, style->scaled, fill);
    if (style->options.stretch == TD_STRETCH_PERCENT) {
        double percent = style->options.percent;
        range = td_spread_middle(spread, percent < 50 ? percent / 100 : (100 - percent) / 200, all);
    } else if (td_spread_has_outliers(spread, all, &range)) {
        td_outside_begin(&self->outside, range, style->scaled, fill);
        TD_TRY(pass_over(self, (struct tasks){.outside = &self->outside}, NULL));
        range = (struct td_value_range){td_outside_get(&self->outside, TD_SIDE_LOW).inside,
                                        -td_outside_get(&self->outside, TD_SIDE_HIGH).inside};
        /* Texels that are read again may have changed. */
        if (range.low >= range.high)
            return NULL;
        if (td_style_is_unit(style, range) && range.high - range.low > TD_DIM_SHARE)
            range = (struct td_value_range){0, 1};
    } else {
        return NULL;
    }
    style->mapping.low = range.low;
    style->mapping.high = range.high;
    self->clips = true;
    td_outside_begin(&self->outside, range, style->scaled, fill);
    return NULL;
}

static size_t sample_size(const struct td_style *style)
{
    const struct td_picture_options *options = &style->options;
    if (options->has_range || td_style_is_fixed(style))
        return 0;
    if (options->stretch == TD_STRETCH_PERCENT)
        return PERCENTILE_SAMPLE;
    /* A logarithmic scale has room for outliers, so none are looked for. */
    return options->stretch == TD_STRETCH_AUTO && !options->log ? OUTLIER_SAMPLE : 0;
}

struct td_error *td_passes_begin(struct td_passes *passes, struct td_stats *stats, td_visitor visit,
                                 void *context)
{
    struct td_style *style = passes->style;
    passes->stats = stats;
    if (td_style_is_fixed(style) && !passes->source->read_holes) {
        td_style_fit(style, NULL, 0, NULL);
        return NULL;
    }
    uint64_t texels = 0;
    for (uint32_t i = 0; i < passes->count; i++)
        texels += td_part_texels(&passes->parts[i]);
    passes->holds = texels * td_format_bytes(style->format) <= HELD_BYTES;
    TD_CLEANUP(td_spread_release) struct td_spread spread = {0};
    size_t sampled = sample_size(style);
    if (sampled)
        TD_TRY(td_spread_begin(&spread, texels, style->format.channels, sampled));
    struct td_ends ends;
    td_ends_begin(&ends);
    TD_TRY(pass_over(passes,
                     (struct tasks){.ends = td_style_needs_ends(style) ? &ends : NULL,
                                    .spread = sampled ? &spread : NULL,
                                    .visit = visit,
                                    .context = context},
                     stats));
    passes->counted = true;
    td_style_fit(style, stats, passes->count, &ends);
    return sampled && style->mapping.scaling == TD_SCALING_STRETCHED ? clip(passes, &spread) : NULL;
}

static struct td_clipped clipped(const struct td_passes *self, enum td_side side)
{
    struct td_outside_side beyond = td_outside_get(&self->outside, side);
    const struct td_part *part = self->parts;
    while (beyond.texel >= td_part_texels(part))
        beyond.texel -= td_part_texels(part++);
    return (struct td_clipped){beyond.count,
                               side == TD_SIDE_LOW ? beyond.farthest : -beyond.farthest,
                               part->level, td_part_position(part, beyond.texel)};
}

struct td_error *td_passes_finish(struct td_passes *passes, td_visitor visit, td_follower follow,
                                  void *context)
{
    struct tasks tasks = {.outside = passes->clips ? &passes->outside : NULL,
                          .visit = visit,
                          .follow = follow,
                          .context = context};
    if (visit)
        TD_TRY(pass_over(passes, tasks, passes->counted ? NULL : passes->stats));
    if (passes->clips) {
        passes->style->mapping.below = clipped(passes, TD_SIDE_LOW);
        passes->style->mapping.above = clipped(passes, TD_SIDE_HIGH);
    }
    td_style_note_if_dim(passes->style, passes->stats, passes->count);
    return NULL;
}

void td_passes_release(struct td_passes *passes)
{
    for (size_t i = 0; i < TD_MAX_PARTS; i++)
        td_buffer_release(&passes->held[i]);
}
