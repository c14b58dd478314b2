/* The demo's pictures, as functions of a position in the unit cube. */
#ifndef PAINT_H
#define PAINT_H

struct point {
    float x, y, z;
};

/* Writes the texel's channels, in 0..1 where the texture holds bytes. */
typedef void painter(struct point at, float *channels);

painter paint_fractal; /* RGBA */
painter paint_terrain; /* a height in metres, with a planted bug that gives NaN */
painter paint_flow;    /* a velocity */
painter paint_planet;  /* RGBA; z counts the six faces of a cubemap */
painter paint_smoke;   /* a density */
painter paint_valley;  /* RGBA; z is the time */

#endif
