/*
 * The kernels of stages.c, which turn a photo into a drawing. On a GPU, NVRTC compiles this text.
 * On the stand-in it runs on the host, as C, with the few words of CUDA that kernels.c defines.
 */
#ifdef __CUDACC__
#define KERNEL __global__ void
#define HELPER __device__ static
typedef cudaTextureObject_t texels_in;
typedef cudaSurfaceObject_t texels_out;
#define READ_TEXTURE(texture, x, y) tex2D<uchar4>(texture, (x) + 0.5F, (y) + 0.5F)
#define READ_SURFACE(surface, x, y) surf2Dread<uchar4>(surface, 4 * (x), y)
#define WRITE_SURFACE(surface, x, y, texel) surf2Dwrite(texel, surface, 4 * (x), y)
#endif

/* This declares the thread's x and y, and ends a thread that is outside the image. */
#define FIND_TEXEL                                                                                 \
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;      \
    if (x >= width || y >= height)                                                                 \
    return

HELPER int within(int place, int length)
{
    return place < 0 ? 0 : place < length ? place : length - 1;
}

HELPER float to_light(unsigned char code)
{
    return code * code / (255.0F * 255.0F);
}

HELPER unsigned char to_code(float light)
{
    return (unsigned char)(255 * sqrtf(fminf(fmaxf(light, 0), 1)) + 0.5F);
}

HELPER float brightness(const float4 *image, int x, int y, int width, int height)
{
    float4 texel = image[within(y, height) * width + within(x, width)];
    return sqrtf(0.2F * texel.x + 0.7F * texel.y + 0.1F * texel.z);
}

KERNEL decode(texels_in photo, float4 *out, size_t pitch, int width, int height)
{
    FIND_TEXEL;
    uchar4 code = READ_TEXTURE(photo, x, y);
    float4 light = {to_light(code.x), to_light(code.y), to_light(code.z), 1};
    if (BUG == BUG_TEXEL && x == 77 && y == 33)
        light.y += 0.25F;
    ((float4 *)((char *)out + y * pitch))[x] = light;
}

KERNEL blur(const float4 *in, size_t pitch, float4 *out, int width, int height)
{
    FIND_TEXEL;
    float4 sum = {0, 0, 0, 1};
    for (int i = 0; i < 9; i++) {
        int row = within(y + i / 3 - 1, BUG == BUG_BORDER ? height - 1 : height);
        const float4 *texels = (const float4 *)((const char *)in + row * pitch);
        float4 texel = texels[within(x + i % 3 - 1, width)];
        sum.x += texel.x / 9;
        sum.y += texel.y / 9;
        sum.z += texel.z / 9;
    }
    out[y * width + x] = sum;
}

KERNEL edges(const float4 *in, float *out, int width, int height)
{
    FIND_TEXEL;
    float dx = brightness(in, x + 1, y, width, height) - brightness(in, x - 1, y, width, height);
    float dy = brightness(in, x, y + 1, width, height) - brightness(in, x, y - 1, width, height);
    out[y * width + x] = sqrtf(BUG == BUG_NAN ? dy * dy - dx * dx : dy * dy + dx * dx);
}

KERNEL ink(float4 *image, const float *lines, float strength, int width, int height)
{
    FIND_TEXEL;
    float4 *texel = &image[y * width + x];
    float kept = 1 / (1 + strength * lines[y * width + x]);
    for (int i = 0; i < (BUG == BUG_TWICE && x < width / 2 ? 2 : 1); i++) {
        texel->x *= kept;
        texel->y *= kept;
        texel->z *= kept;
    }
}

KERNEL encode(const float4 *in, texels_out screen, int width, int height)
{
    FIND_TEXEL;
    float4 light = in[y * width + x];
    uchar4 right = {to_code(light.x), to_code(light.y), to_code(light.z), 255};
    uchar4 swapped = {right.z, right.y, right.x, right.w};
    WRITE_SURFACE(screen, x, y, BUG == BUG_CHANNELS ? swapped : right);
}

KERNEL shrink(texels_out screen, uchar4 *out, int width, int height)
{
    FIND_TEXEL;
    if (BUG != BUG_IDLE)
        out[y * width + x] = READ_SURFACE(screen, 2 * x, 2 * y);
}

#ifdef __CUDACC__
/* The stand-in has a kernel of this name built in. */
extern "C" KERNEL crash(float *nowhere, const float *lines)
{
    *nowhere = *lines;
}
#endif
