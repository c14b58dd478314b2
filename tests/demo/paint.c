#include "paint.h"

#include <complex.h>
#include <math.h>
#include <stdint.h>

static float mix(float from, float to, float part)
{
    return from + (to - from) * fminf(fmaxf(part, 0), 1);
}

static float lattice(int x, int y, int z)
{
    uint32_t bits =
        (uint32_t)x * 0x9e3779b1U + (uint32_t)y * 0x85ebca6bU + (uint32_t)z * 0xc2b2ae35U;
    bits = (bits ^ bits >> 15) * 0x2c1b3c6dU;
    bits = (bits ^ bits >> 12) * 0x297a2d39U;
    return (float)(bits >> 8) / 0x1p23F - 1;
}

static float weight(float distance)
{
    float near = 1 - fabsf(distance);
    return near * near * (3 - 2 * near);
}

static float noise(float x, float y, float z)
{
    float sum = 0;
    for (int corner = 0; corner < 8; corner++) {
        int i = (int)floorf(x) + (corner & 1);
        int j = (int)floorf(y) + (corner >> 1 & 1);
        int k = (int)floorf(z) + (corner >> 2);
        sum += lattice(i, j, k) * weight(x - i) * weight(y - j) * weight(z - k);
    }
    return sum;
}

static float clouds(struct point at, float scale, int octaves)
{
    float sum = 0;
    for (int octave = 0; octave < octaves; octave++) {
        float step = (float)(1 << octave), zoom = scale * step, shift = 7.3F * octave;
        sum += noise(at.x * zoom + shift, at.y * zoom - shift, at.z * zoom) / step;
    }
    return sum;
}

void paint_fractal(struct point at, float *channels)
{
    float complex z = 2.1F * (at.x - 0.5F + (at.y - 0.5F) * I);
    int steps = 0;
    for (; steps < 400 && cabsf(z) < 16; steps++)
        z = z * z + (-0.7269F + 0.1889F * I);
    float depth = steps < 400 ? (steps + 3 - log2f(log2f(cabsf(z)))) / 400 : 1;
    for (int i = 0; i < 3; i++)
        channels[i] = mix(0, 0.5F + 0.5F * cosf(7 * sqrtf(depth) + 2.2F + 0.7F * i), depth * 25);
    channels[3] = 1;
}

void paint_terrain(struct point at, float *channels)
{
    float from_crater = hypotf(at.x - 0.68F, at.y - 0.3F);
    float rim = sqrtf(from_crater - 0.03F); /* negative inside the crater */
    channels[0] = 1200 - 600 * fabsf(clouds(at, 3, 7)) + 700 * expf(-9 * rim * rim);
}

void paint_flow(struct point at, float *channels)
{
    const float step = 0.004F;
    float here = clouds(at, 3, 2);
    channels[0] = (clouds((struct point){at.x, at.y + step, at.z}, 3, 2) - here) / step;
    channels[1] = (here - clouds((struct point){at.x + step, at.y, at.z}, 3, 2)) / step;
}

static struct point cube_direction(struct point at)
{
    float s = 2 * at.x - 1, t = 2 * at.y - 1, length = sqrtf(1 + s * s + t * t);
    const struct point faces[] = {{1, -t, -s}, {-1, -t, s}, {s, 1, t},
                                  {s, -1, -t}, {s, -t, 1},  {-s, -t, -1}};
    struct point towards = faces[(int)(at.z * 6)];
    return (struct point){towards.x / length, towards.y / length, towards.z / length};
}

void paint_planet(struct point at, float *channels)
{
    static const float deep[] = {0.02F, 0.1F, 0.3F}, shallow[] = {0.1F, 0.5F, 0.65F};
    static const float forest[] = {0.15F, 0.45F, 0.15F}, desert[] = {0.8F, 0.7F, 0.45F};
    struct point towards = cube_direction(at);
    float height = clouds(towards, 2, 6) - 0.1F;
    float ice = (fabsf(towards.y) + 0.1F * height - 0.92F) * 60;
    for (int i = 0; i < 3; i++) {
        float ground = height < 0 ? mix(shallow[i], deep[i], -3 * height)
                                  : mix(forest[i], desert[i], 1.6F * height);
        channels[i] = mix(ground, 0.95F, ice);
    }
    channels[3] = 1;
}

void paint_smoke(struct point at, float *channels)
{
    float from_ring = hypotf(hypotf(at.x - 0.5F, at.y - 0.5F) - 0.27F, 0.3F * (at.z - 0.5F));
    channels[0] = 4 * expf(-70 * from_ring * from_ring) * (1.8F + clouds(at, 9, 4));
}

void paint_valley(struct point at, float *channels)
{
    static const float zenith[] = {0.2F, 0.3F, 0.6F}, horizon[] = {1, 0.68F, 0.42F};
    static const float sun[] = {1, 0.96F, 0.8F}, rock[] = {0.1F, 0.22F, 0.3F};
    const int ridges = 4;
    float from_sun = hypotf(1.5F * (at.x - 0.68F), at.y - 0.27F - 0.1F * at.z);
    float light = fmaxf((0.085F - from_sun) * 200, 0.6F * expf(-7 * from_sun));
    for (int i = 0; i < 3; i++)
        channels[i] = mix(mix(zenith[i], horizon[i], 2.1F * at.y), sun[i], light);
    for (int ridge = 1; ridge <= ridges; ridge++) {
        struct point along = {at.x + 0.1F * ridge * at.z, 0.37F * ridge, 0};
        float below = at.y - 0.33F - 0.125F * ridge - 0.13F * clouds(along, 3, 4);
        for (int i = 0; i < 3 && below > 0; i++)
            channels[i] = mix(horizon[i], rock[i], 0.24F + 0.21F * ridge - 0.7F * below);
    }
    channels[3] = 1;
}
