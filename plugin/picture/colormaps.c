/* Each map gives red (0), green (1) or blue (2) for t in 0..1; the result is then clamped. */
#include "arithmetic.h"
#include "td_picture.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

static double gray(double t, int primary)
{
    (void)primary;
    return t;
}

/* Purple, teal, yellow: the polynomial through five evenly spaced colours of Matplotlib's map. */
static double viridis(double t, int primary)
{
    static const double stops[5][3] = {
        {68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}};
    double sum = 0;
    for (int i = 0; i < 5; i++) {
        double term = stops[i][primary];
        for (int other = 0; other < 5; other++)
            term *= other == i ? 1 : (4 * t - other) / (i - other);
        sum += term;
    }
    return sum / 255;
}

/* Black, red, yellow, white. */
static double hot(double t, int primary)
{
    return 3 * t - primary;
}

/* Blue, cyan, yellow, red. */
static double jet(double t, int primary)
{
    return 1.5 - fabs(4 * t - 3 + primary);
}

/* Blue through light grey to red, for signed values. */
static double coolwarm(double t, int primary)
{
    static const double ends[2][3] = {{0.2, 0.3, 0.75}, {0.7, 0.05, 0.15}};
    double weight = pow(fabs(2 * t - 1), 1.25);
    return weight * ends[t > 0.5][primary] + (1 - weight) * 0.87;
}

/* D. A. Green's helix round the grey diagonal, whose brightness rises evenly. */
static double cubehelix(double t, int primary)
{
    static const double axes[3][2] = {{-0.14861, 1.78277}, {-0.29227, -0.90649}, {1.97294, 0}};
    double angle = 2 * M_PI * (0.5 / 3 - 1.5 * t);
    return t + t * (1 - t) / 2 * (axes[primary][0] * cos(angle) + axes[primary][1] * sin(angle));
}

/* Ends where it starts, for angles and phases. */
static double cyclic(double t, int primary)
{
    return 0.5 + 0.5 * cos(2 * M_PI * (t - primary / 3.0));
}

static const struct {
    const char *name;
    double (*intensity)(double t, int primary);
} maps[] = {
    {"gray", gray},         {"viridis", viridis},     {"hot", hot},       {"jet", jet},
    {"coolwarm", coolwarm}, {"cubehelix", cubehelix}, {"cyclic", cyclic},
};

const char *td_colormap_name(uint32_t index)
{
    return index < TD_COUNT(maps) ? maps[index].name : NULL;
}

static struct td_error *unknown(const char *name)
{
    char names[128];
    int length = 0;
    for (size_t i = 0; i < TD_COUNT(maps); i++)
        length += snprintf(names + length, sizeof names - length, i ? ", %s" : "%s", maps[i].name);
    return td_error_create(TD_ERROR_INPUT, "unknown colour map '%.80s'; use one of %s", name,
                           names);
}

struct td_error *td_colormap_find(const char *name, struct td_palette *palette)
{
    size_t map = 0;
    while (strcasecmp(name, maps[map].name) != 0)
        if (++map == TD_COUNT(maps))
            return unknown(name);
    for (int level = 0; level < 256; level++)
        for (int primary = 0; primary < 3; primary++) {
            double intensity = maps[map].intensity(level / 255.0, primary);
            palette->colours[level][primary] = (uint8_t)lround(255 * fmin(fmax(intensity, 0), 1));
        }
    return NULL;
}
