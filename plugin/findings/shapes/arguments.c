/*
 * Infers a shape from the integers in a launch's arguments and from its grid. It lists the likely
 * "faces", which are pairs of a width and a height. It tries each with every format, pitch and
 * depth, and gives points for what agrees. The best few are then held against the contents.
 */
#include "shapes.h"

#include <string.h>

enum {
    MOST_FACES = 96,
    MOST_VARIANTS = 2 * TD_MOST_NUMBERS, /* pitches or depths, for one face */
    MOST_SPARE_ROWS = 32,
    FINALISTS = 20,
    FINALISTS_OF_A_FACE = 4,
    NARROW_SIDE = 8,         /* A shorter side is more likely a radius or a count of planes. */
    CHEAP_WINDOW = 16 << 20, /* in bytes */
    LONGEST_SIDE = 1 << 17,
    /* A pitch is usually the row, rounded up to a power of two in this range. */
    LEAST_ALIGNMENT = 16,
    MOST_ALIGNMENT = 1024,
    WIDEST_PITCH = 16, /* in rows, for a part of a larger image */
};

/* These are points. */
enum {
    ENOUGH = 11,    /* for an answer */
    PLAUSIBLE = 7,  /* for a shape to count towards a window, before any contents are known */
    WELL_ENDED = 7, /* for its end to confirm a shape */
    ROWS_LINE_UP = 20,
    /* The face's sides are arguments in this order. */
    WIDTH_THEN_HEIGHT = 4,
    HEIGHT_THEN_WIDTH = 3,
    ONE_APART = 2,
    IS_LANDSCAPE = 1,
    IS_NARROW = -2,
    IS_A_SIBLINGS = 4,
    IS_RESCALED = -4,    /* Both sides are half or twice the arguments. */
    IS_TRANSPOSED = -3,  /* The grid's x runs down the columns. */
    SIDE_IS_THREADS = 4, /* No argument gives a side, so it is taken from the grid. */
    BOTH_SIDES_COVERED = 6,
    COUNT_IS_GIVEN = 5,
    PITCH_IS_GIVEN = 3,
    PITCH_IS_UNUSUAL = -3,
    PITCH_IS_IMPLIED = -2,
    PITCH_IS_RECORDED = 4,
    DEPTH_IS_GIVEN = -3,
    DEPTH_IS_NEXT_TO_SIDES = 2,
    DEPTH_COMPLETES_SIDES = 5, /* The grid covers it too. */
    DEPTH_IS_THREADS = 2,
    DEPTH_IS_IMPLIED = -5,
};

/* With at least this likeness of its rows, the contents confirm a shape. */
#define CONFIRMING_LIKENESS 0.5

struct face {
    uint64_t width, height;
    int points;       /* for where the sides come from */
    int grid_points;  /* for how the grid's x and y cover them */
    bool is_threads;  /* The grid gave a side, so it does not count again that it covers them. */
    bool needs_pitch; /* Only a pitch among the arguments tells it from a flat launch. */
    bool is_rescaled;
};

/* A pitch or a depth. */
struct variant {
    uint64_t value;
    int points;
};

struct variants {
    uint32_t count;
    struct variant items[MOST_VARIANTS];
};

struct finalist {
    struct td_buffer_shape shape;
    int points;
    double likeness; /* of its rows, once that has been measured */
};

/* The best shapes so far, the best first. */
struct ranking {
    uint32_t count, room;
    struct finalist items[FINALISTS];
};

struct face_search {
    struct td_study *study;
    const struct td_clues *clues;
    uint32_t face_count, format_count;
    struct face faces[MOST_FACES];
    struct td_format_choice formats[TD_MOST_FORMATS];
    uint64_t bound;
};

static int larger(int a, int b)
{
    return a > b ? a : b;
}

static int grid_points(const struct td_clues *clues, uint64_t width, uint64_t height)
{
    int straight = td_side_points(clues, 0, width) + td_side_points(clues, 1, height);
    int turned = td_side_points(clues, 0, height) + td_side_points(clues, 1, width);
    /* A block for each row is common, and is no sign of a transposition. */
    if (clues->launch->grid[0] == height && clues->threads[1] == 1)
        return turned + SIDE_IS_THREADS;
    return larger(straight, turned + IS_TRANSPOSED);
}

static int total(const struct face *face)
{
    return face->points + face->grid_points;
}

/* Adds a face, in place of a worse one with the same sides, or of the worst if there is no room. */
static void add_face(struct face_search *search, struct face face)
{
    if (td_min(face.width, face.height) < TD_SHORTEST_SIDE ||
        td_max(face.width, face.height) > LONGEST_SIDE ||
        face.width * face.height > search->study->most)
        return;
    face.points += face.width >= face.height ? IS_LANDSCAPE : 0;
    face.points += td_min(face.width, face.height) < NARROW_SIDE ? IS_NARROW : 0;
    struct face *place = search->faces, *end = search->faces + search->face_count, *worst = place;
    for (; place < end && (place->width != face.width || place->height != face.height); place++)
        worst = total(place) < total(worst) ? place : worst;
    if (place == end && search->face_count < MOST_FACES)
        search->faces[search->face_count++] = face;
    else if (total(&face) > total(place = place == end ? worst : place))
        *place = face;
}

static void add_given_face(struct face_search *search, uint64_t width, uint64_t height, int points)
{
    add_face(search, (struct face){width, height, points,
                                   .grid_points = grid_points(search->clues, width, height)});
}

static void add_rescaled_face(struct face_search *search, uint64_t width, uint64_t height,
                              int order)
{
    add_face(search, (struct face){width, height, order + IS_RESCALED,
                                   grid_points(search->clues, width, height), .is_rescaled = true});
}

static void add_faces_of_numbers(struct face_search *search)
{
    const struct td_clues *clues = search->clues;
    for (uint32_t i = 0; i < clues->number_count; i++)
        for (uint32_t j = 0; j < clues->number_count; j++) {
            uint64_t width = clues->numbers[i], height = clues->numbers[j];
            int order = j == i + 1                 ? WIDTH_THEN_HEIGHT
                        : i == j + 1               ? HEIGHT_THEN_WIDTH
                        : j == i + 2 || i == j + 2 ? ONE_APART
                                                   : 0;
            /* One argument may be both sides of a square. */
            if (order || i == j || grid_points(clues, width, height) >= BOTH_SIDES_COVERED ||
                td_count_points(clues, width * height))
                add_given_face(search, width, height, order);
            if (order && clues->threads[1] > 1) {
                add_rescaled_face(search, width / 2, height / 2, order);
                add_rescaled_face(search, width * 2, height * 2, order);
            }
            if (i != j && height % width == 0 && td_count_points(clues, height))
                add_given_face(search, width, height / width, 0);
        }
}

/* Adds the faces that end inside the grid's last blocks, and make up `size` bytes. */
static void add_faces_of_size(struct face_search *search, uint64_t size)
{
    const struct td_clues *clues = search->clues;
    const uint32_t *block = clues->launch->block;
    for (uint32_t i = 0; size && i < search->format_count; i++) {
        uint64_t texels = td_divide_up(size, td_format_bytes(search->formats[i].format));
        for (uint64_t spare = 0; spare < block[1]; spare++) {
            uint64_t height = clues->threads[1] - spare, width = texels / height;
            if (texels % height == 0 && clues->threads[0] - width < block[0])
                add_face(search, (struct face){width, height, .grid_points = 2 * SIDE_IS_THREADS,
                                               .is_threads = true});
        }
    }
}

/* Adds each height that the grid's last blocks allow, for a kernel that is told only its width. */
static void add_faces_of_width(struct face_search *search, uint64_t width, int points)
{
    const struct td_clues *clues = search->clues;
    uint32_t heights = td_min(clues->launch->block[1], MOST_SPARE_ROWS);
    for (uint32_t i = 0; i < clues->number_count; i++)
        heights = td_side_points(clues, 1, clues->numbers[i]) > SIDE_IS_THREADS ? 1 : heights;
    for (uint32_t spare = 0; spare < heights; spare++)
        add_face(search, (struct face){width, clues->threads[1] - spare,
                                       .grid_points = points - (spare > 0), .is_threads = true});
}

/* Adds the faces of kernels that have a side built in, or take it from their grid. */
static void add_faces_of_grid(struct face_search *search)
{
    const struct td_clues *clues = search->clues;
    const struct td_study *study = search->study;
    bool is_flat = clues->threads[1] <= 1;
    uint64_t across = is_flat ? clues->launch->block[0] : clues->threads[0];
    uint64_t down = is_flat ? clues->launch->grid[0] : clues->threads[1];
    add_face(search, (struct face){across, down, .grid_points = 2 * SIDE_IS_THREADS,
                                   .is_threads = true, .needs_pitch = is_flat});
    for (uint32_t i = 0; i < clues->number_count; i++) {
        uint64_t side = clues->numbers[i];
        int covered = is_flat ? SIDE_IS_THREADS * (side == across) : td_side_points(clues, 0, side);
        if (!is_flat && covered > SIDE_IS_THREADS)
            add_faces_of_width(search, side, SIDE_IS_THREADS + covered);
        else if (covered || (is_flat && !td_count_points(clues, side)))
            add_face(search, (struct face){side, down, .grid_points = SIDE_IS_THREADS + covered,
                                           .is_threads = true});
        if ((covered = td_side_points(clues, 1, side)))
            add_face(search, (struct face){across, side, .grid_points = SIDE_IS_THREADS + covered,
                                           .is_threads = true});
    }
    if (is_flat || !clues->all_threads)
        return;
    add_faces_of_size(search, study->changed_end ? study->changed_end : study->data_end);
    add_faces_of_size(search, study->facts->recorded.copied_bytes);
    add_faces_of_size(search, study->limit);
}

static void add_variant(struct variants *variants, uint64_t value, int points)
{
    for (struct variant *each = variants->items; each < variants->items + variants->count; each++)
        if (each->value == value) {
            each->points = larger(each->points, points);
            return;
        }
    if (variants->count < MOST_VARIANTS)
        variants->items[variants->count++] = (struct variant){value, points};
}

static bool is_usual_pitch(uint64_t pitch, uint64_t row)
{
    uint64_t alignment = td_min(pitch & -pitch, MOST_ALIGNMENT);
    return alignment >= LEAST_ALIGNMENT && pitch >= row && pitch - row < alignment &&
           (pitch < 2 * row || pitch == TD_PITCH_ALIGNMENT);
}

/* An argument may give a pitch in bytes, in numbers or in texels. */
static void list_pitches(const struct face_search *search, const struct face *face,
                         struct td_format format, struct variants *pitches)
{
    const struct td_clues *clues = search->clues;
    const uint64_t units[] = {1, td_type_info(format.type)->bytes, td_format_bytes(format)};
    uint64_t row = face->width * units[2], implied = search->study->limit / face->height;
    uint64_t recorded = search->study->facts->recorded.allocation.pitch;
    uint32_t widths = 0, heights = 0;
    pitches->count = 0;
    for (const uint64_t *each = clues->numbers; each < clues->numbers + clues->number_count;
         each++) {
        /* The first argument with a side's value is that side, and only a second is a pitch. */
        if ((*each == face->width && !widths++) || (*each == face->height && !heights++))
            continue;
        for (size_t i = 0; i < TD_COUNT(units); i++) {
            uint64_t pitch = *each * units[i];
            bool is_usual = pitch == row || is_usual_pitch(pitch, row);
            if (pitch >= row && pitch % units[1] == 0 &&
                (is_usual || (!face->needs_pitch && pitch <= WIDEST_PITCH * row)))
                add_variant(pitches, pitch, is_usual ? PITCH_IS_GIVEN : PITCH_IS_UNUSUAL);
        }
    }
    if (face->needs_pitch)
        return;
    add_variant(pitches, row, 0);
    if (recorded >= row)
        add_variant(pitches, recorded, PITCH_IS_RECORDED);
    if (search->study->limit % face->height == 0 && is_usual_pitch(implied, row))
        add_variant(pitches, implied, PITCH_IS_IMPLIED);
}

static bool is_side(const struct face *face, uint64_t value)
{
    return value == face->width || value == face->height;
}

/* Lists the depths that the arguments or the grid give, which do not depend on the format. */
static void list_depths(const struct td_clues *clues, const struct face *face,
                        struct variants *depths)
{
    const uint64_t *numbers = clues->numbers;
    depths->count = 0;
    add_variant(depths, 1, 0);
    for (uint32_t i = 0; i < clues->number_count; i++) {
        bool follows = i >= 2 && is_side(face, numbers[i - 1]) && is_side(face, numbers[i - 2]);
        bool leads = i + 2 < clues->number_count && is_side(face, numbers[i + 1]) &&
                     is_side(face, numbers[i + 2]);
        int covered = td_side_points(clues, 2, numbers[i]);
        int place = !follows && !leads ? 0
                    : covered          ? DEPTH_COMPLETES_SIDES
                                       : DEPTH_IS_NEXT_TO_SIDES;
        if (place || covered || !is_side(face, numbers[i]))
            add_variant(depths, numbers[i], DEPTH_IS_GIVEN + covered + place);
        /* A batch of images with several planes each is one stack. */
        if (leads && i)
            add_variant(depths, numbers[i - 1] * numbers[i], DEPTH_IS_GIVEN);
    }
    if (clues->threads[2] > 1)
        add_variant(depths, clues->threads[2], DEPTH_IS_THREADS);
    for (const struct td_buffer_shape *each = clues->siblings;
         each < clues->siblings + clues->sibling_count; each++)
        if (each->width == face->width && each->height == face->height)
            add_variant(depths, each->depth,
                        DEPTH_IS_GIVEN + td_side_points(clues, 2, each->depth));
}

static void rank(struct ranking *ranking, const struct finalist *finalist)
{
    uint32_t place = ranking->count;
    while (place && ranking->items[place - 1].points < finalist->points)
        place--;
    if (place == ranking->room)
        return;
    ranking->count += ranking->count < ranking->room;
    memmove(&ranking->items[place + 1], &ranking->items[place],
            (ranking->count - 1 - place) * sizeof *finalist);
    ranking->items[place] = *finalist;
}

/* Gives points for a grid that covers the shape, along its sides or as one run of threads. */
static int cover_points(const struct td_study *study, const struct face *face,
                        const struct td_buffer_shape *shape)
{
    const struct td_clues *clues = study->clues;
    uint64_t area = shape->width * shape->height;
    uint64_t texels = area * shape->depth;
    const uint64_t counts[] = {area, texels,
                               study->element.channels > 1 ? texels : td_shape_numbers(shape)};
    int covered = face->grid_points, given = 0;
    for (size_t i = 0; i < TD_COUNT(counts) && !face->is_threads; i++) {
        if (i && counts[i] == counts[i - 1])
            continue;
        int batch = i || shape->depth == 1 ? 0 : td_side_points(clues, 1, shape->depth);
        covered = larger(covered, td_count_points(clues, counts[i]) + batch);
        given |= td_has_number(clues, counts[i]) && (counts[i] >= texels || batch);
    }
    return covered + given * COUNT_IS_GIVEN;
}

/* Returns whether the launch gives reason enough to keep a window for all of a shape. */
static bool deserves_window(const struct face_search *search, const struct face *face,
                            const struct td_buffer_shape *shape, int depth_points, int points)
{
    if (face->is_rescaled)
        return points >= PLAUSIBLE && shape->depth == 1 && shape->strides.x <= sizeof(float);
    /* Any two neighbouring arguments may be a source's sides. */
    if (points < PLAUSIBLE && face->points < HEIGHT_THEN_WIDTH)
        return false;
    if (depth_points >= 0 || (shape->depth == TD_COLOUR_PLANES && shape->format.channels == 1) ||
        td_count_points(search->clues, td_shape_numbers(shape)))
        return true;
    /* The argument beside the sides is a depth now and then, but more often it is anything else. */
    return depth_points > DEPTH_IS_GIVEN && td_shape_reach(shape) <= CHEAP_WINDOW;
}

static void try_shape(struct face_search *search, const struct face *face, struct finalist each,
                      int pitch_points, int depth_points, struct ranking *ranking)
{
    uint64_t reach = td_shape_reach(&each.shape);
    if (reach > search->study->most)
        return;
    int launch = face->points + cover_points(search->study, face, &each.shape);
    each.points += pitch_points + depth_points + launch + td_end_points(search->study, &each.shape);
    if (reach > search->bound && pitch_points >= 0 &&
        deserves_window(search, face, &each.shape, depth_points, larger(launch, each.points)))
        search->bound = reach;
    rank(ranking, &each);
}

static void try_face(struct face_search *search, const struct face *face, struct ranking *ranking)
{
    const struct td_study *study = search->study;
    struct variants pitches, depths;
    list_depths(search->clues, face, &depths);
    for (const struct td_format_choice *choice = search->formats;
         choice < search->formats + search->format_count; choice++) {
        list_pitches(search, face, choice->format, &pitches);
        for (const struct variant *pitch = pitches.items; pitch < pitches.items + pitches.count;
             pitch++) {
            struct finalist each = {
                td_pitched_shape(choice->format, face->width, face->height, 1, pitch->value),
                .points = choice->points};
            uint64_t image = each.shape.strides.image;
            if (td_shape_reach(&each.shape) > study->most)
                continue;
            for (uint32_t i = 0; i < depths.count; i++) {
                each.shape.depth = depths.items[i].value;
                try_shape(search, face, each, pitch->points, depths.items[i].points, ranking);
            }
            const uint64_t implied[] = {
                choice->format.channels == 1 ? TD_COLOUR_PLANES : 0,
                td_divide_up(study->changed_end ? study->changed_end : study->data_end, image),
                study->is_pool || study->limit % image ? 0 : study->limit / image};
            for (size_t i = 0; i < TD_COUNT(implied); i++)
                if ((each.shape.depth = implied[i]) > 1)
                    try_shape(search, face, each, pitch->points, DEPTH_IS_IMPLIED, ranking);
        }
    }
}

/* Shapes with the same rows share one measurement, so that its noise cannot choose among them. */
static double likeness_of(const struct td_study *study, const struct ranking *ranking,
                          const struct finalist *finalist)
{
    for (const struct finalist *each = ranking->items; each < finalist; each++)
        if (each->likeness > 0 && each->shape.strides.y == finalist->shape.strides.y &&
            each->shape.format.type == finalist->shape.format.type &&
            finalist->shape.height >= NARROW_SIDE)
            return each->likeness;
    return td_row_likeness(study, &finalist->shape);
}

bool td_shape_from_arguments(struct td_study *study, struct td_shape_answer *answer,
                             uint64_t *bound)
{
    const struct td_clues *clues = study->clues;
    struct face_search search = {.study = study, .clues = clues};
    struct ranking finalists = {.room = FINALISTS};
    td_study_numbers(study, NULL);
    search.format_count = td_format_choices(study, search.formats);
    add_faces_of_numbers(&search);
    add_faces_of_grid(&search);
    for (const struct td_buffer_shape *each = clues->siblings;
         each < clues->siblings + clues->sibling_count; each++)
        if (grid_points(clues, each->width, each->height) >= BOTH_SIDES_COVERED ||
            td_count_points(clues, each->width * each->height) || !clues->all_threads)
            add_given_face(&search, each->width, each->height, IS_A_SIBLINGS);
    for (const struct face *face = search.faces; face < search.faces + search.face_count; face++) {
        struct ranking own = {.room = FINALISTS_OF_A_FACE};
        try_face(&search, face, &own);
        for (uint32_t i = 0; i < own.count; i++)
            rank(&finalists, &own.items[i]);
    }
    *bound = search.bound;

    int most = ENOUGH - 1;
    for (struct finalist *each = finalists.items; each < finalists.items + finalists.count;
         each++) {
        double likeness = each->likeness = likeness_of(study, &finalists, each);
        int points =
            each->points + td_padding_points(study, &each->shape) + (int)(ROWS_LINE_UP * likeness);
        if (points <= most)
            continue;
        most = points;
        bool ends_right = td_end_points(study, &each->shape) >= WELL_ENDED;
        *answer =
            (struct td_shape_answer){.source = TD_SHAPED_BY_ARGUMENTS,
                                     .shape = each->shape,
                                     .is_inferred = true,
                                     .is_confirmed = ends_right || likeness >= CONFIRMING_LIKENESS,
                                     .ends_right = ends_right};
    }
    return most >= ENOUGH;
}
