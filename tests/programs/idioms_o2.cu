// idioms_o2 [IDIOM...]: samples textures in common, correct ways that come close to a mistake.
#include "idioms.cuh"

__global__ void crop(Texture in, float *out, int left, int top, int width, int height)
{
    EACH_OF(width, height)
    out[y * width + x] = tex2D<float>(in, left + x + .5f, top + y + .5f);
}

__global__ void stretch(Texture in, float *out, float left, float repeats)
{
    EACH_TEXEL
    {
        float u = left + (x + .5f) * repeats / WIDTH, v = (y + .5f) * repeats / HEIGHT;
        out[y * WIDTH + x] = tex2D<float>(in, u, v);
    }
}

static void atlas_with_room_to_spare()
{
    cudaArray_t atlas = new_array(256, 256);
    upload_picture(atlas, 48, 32);
    upload_picture(atlas, 40, 56, 64, 100);
    Texture sprites = make_texture(of_array(atlas), BILINEAR);
    crop<<<grid_for(48, 32), BLOCK>>>(sprites, results, 0, 0, 48, 32);
    take_results();
    crop<<<grid_for(40, 56), BLOCK>>>(sprites, results, 64, 100, 40, 56);
}

static void corner_of_a_picture()
{
    crop<<<1, BLOCK>>>(texture_of_picture(WIDTH, HEIGHT, BILINEAR), results, 0, 0, 2, 2);
    take_results();
    stretch<<<GRID, BLOCK>>>(texture_of_picture(WIDTH, HEIGHT, UNIT), results, 0, .125f);
}

static void one_texel_and_two()
{
    const float texels[] = {40, 200};
    for (int width : {1, 2})
        for (const cudaTextureDesc &sampler : {BILINEAR, UNIT}) {
            Texture tiny = make_texture(upload_array(texels, width, 1), sampler);
            stretch<<<GRID, BLOCK>>>(tiny, results, 0, 1);
            take_results();
        }
}

static void panorama()
{
    cudaTextureDesc around = UNIT;
    around.addressMode[0] = cudaAddressModeWrap;
    stretch<<<GRID, BLOCK>>>(texture_of_picture(128, 64, around), results, .25f, 1);
}

static void tiles()
{
    cudaTextureDesc tiling = UNIT;
    tiling.addressMode[0] = tiling.addressMode[1] = cudaAddressModeWrap;
    stretch<<<GRID, BLOCK>>>(texture_of_picture(32, 32, tiling), results, 0, 8);
}

__global__ void apply_curve(Texture in, Texture curve, float *out)
{
    EACH_TEXEL
    out[y * WIDTH + x] = tex1D<float>(curve, tex2D<float>(in, x, y) / 255);
}

static void transfer_function()
{
    std::vector<float> curve(256);
    for (int i = 0; i < 256; i++)
        curve[i] = float(i * i / 256);
    cudaArray_t array = new_array(256, 0);
    size_t bytes = curve.size() * sizeof curve[0];
    TRY(cudaMemcpy2DToArray(array, 0, 0, curve.data(), bytes, bytes, 1, cudaMemcpyHostToDevice));
    apply_curve<<<GRID, BLOCK>>>(texture_of_picture(WIDTH, HEIGHT, NEAREST),
                                 make_texture(of_array(array), UNIT), results);
}

__global__ void grade(Texture cube, float *out)
{
    EACH_TEXEL
    {
        float4 colour = tex3D<float4>(cube, x / (WIDTH - 1.f), y / (HEIGHT - 1.f), x % 9 / 8.f);
        out[y * WIDTH + x] = colour.x + colour.y + colour.z;
    }
}

static void colour_cube()
{
    constexpr int side = 17;
    std::vector<float4> colours(side * side * side);
    for (int i = 0; i < side * side * side; i++)
        colours[i] = {i % side / 16.f, i / side % side / 16.f, i / side / side / 16.f, 1};
    cudaMemcpy3DParms copy{};
    copy.srcPtr = make_cudaPitchedPtr(colours.data(), side * sizeof colours[0], side, side);
    copy.dstArray = new_array<float4>(side, side, side);
    copy.extent = make_cudaExtent(side, side, side);
    copy.kind = cudaMemcpyHostToDevice;
    TRY(cudaMemcpy3D(&copy));
    grade<<<GRID, BLOCK>>>(make_texture(of_array(copy.dstArray), UNIT), results);
}

__global__ void transpose(Texture in, float *out)
{
    EACH_OF(HEIGHT, WIDTH)
    out[y * HEIGHT + x] = tex2D<float>(in, y + .5f, x + .5f);
}

// This turns a picture about its centre, and keeps its size.
__global__ void turn(Texture in, float *out, float cosine, float sine)
{
    EACH_TEXEL
    {
        float u = x + .5f - WIDTH / 2, v = y + .5f - HEIGHT / 2;
        out[y * WIDTH + x] =
            tex2D<float>(in, cosine * u - sine * v + WIDTH / 2, sine * u + cosine * v + HEIGHT / 2);
    }
}

static void transposing_and_turning()
{
    Texture in = texture_of_picture(WIDTH, HEIGHT, BILINEAR);
    transpose<<<grid_for(HEIGHT, WIDTH), BLOCK>>>(in, results);
    take_results();
    turn<<<GRID, BLOCK>>>(in, results, 0, 1);
    take_results();
    turn<<<GRID, BLOCK>>>(in, results, .75f, .625f);
}

__device__ float diagonal_taps(Texture in, float u, float v, float reach)
{
    return tex2D<float>(in, u - reach, v - reach) + tex2D<float>(in, u + reach, v - reach) +
           tex2D<float>(in, u - reach, v + reach) + tex2D<float>(in, u + reach, v + reach);
}

__global__ void blur(Texture in, float *out, float reach)
{
    EACH_TEXEL
    out[y * WIDTH + x] = diagonal_taps(in, x + .5f, y + .5f, reach) / 4;
}

static void kawase_blur()
{
    Texture in = texture_of_picture(WIDTH, HEIGHT, BILINEAR);
    for (float reach : {.5f, 1.5f, 2.5f}) {
        blur<<<GRID, BLOCK>>>(in, results, reach);
        take_results();
    }
}

__global__ void blur_and_halve(Texture in, float *out, int width, int height)
{
    EACH_OF(width, height)
    {
        float u = 2 * x + 1, v = 2 * y + 1;
        out[y * width + x] = tex2D<float>(in, u, v) / 2 + diagonal_taps(in, u, v, 1) / 8;
    }
}

// The last picture has odd sides.
static void bloom_pyramid()
{
    for (int level = 0; level < 4; level++) {
        int width = WIDTH >> level, height = HEIGHT >> level;
        blur_and_halve<<<grid_for(width / 2, height / 2), BLOCK>>>(
            texture_of_picture(width, height, BILINEAR), results, width / 2, height / 2);
        take_results();
    }
}

__global__ void resample(Texture in, float *out, int width, int height, float offset)
{
    EACH_OF(width, height)
    out[y * width + x] = tex2D<float>(in, x + offset, y + offset);
}

// A staggered grid has values at its cells' centres, and at their corners.
static void staggered_grid()
{
    resample<<<GRID, BLOCK>>>(texture_of_picture(WIDTH, HEIGHT, BILINEAR), results, WIDTH + 1,
                              HEIGHT + 1, 0);
    take_results();
    resample<<<GRID, BLOCK>>>(texture_of_picture(WIDTH + 1, HEIGHT + 1, BILINEAR), results, WIDTH,
                              HEIGHT, 1);
}

// The table has a row and a column of zeros first, and the box has a radius of two texels.
__global__ void sum_boxes(Texture sums, float *out)
{
    EACH_TEXEL
    out[y * WIDTH + x] = tex2D<float>(sums, x + 3, y + 3) - tex2D<float>(sums, x - 1, y + 3) -
                         tex2D<float>(sums, x + 3, y - 1) + tex2D<float>(sums, x - 1, y - 1);
}

static void summed_area_table()
{
    constexpr int row = WIDTH + 1;
    std::vector<float> texels = picture(), sums(row * (HEIGHT + 1));
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0, sum = 0; x < WIDTH; x++) {
            sum += int(texels[y * WIDTH + x]);
            sums[(y + 1) * row + x + 1] = sums[y * row + x + 1] + float(sum);
        }
    Texture table = make_texture(upload_array(sums.data(), row, HEIGHT + 1), BILINEAR);
    sum_boxes<<<GRID, BLOCK>>>(table, results);
}

__global__ void make_level(Texture chain, Surface out, int level)
{
    int width = max(WIDTH >> level, 1), height = max(HEIGHT >> level, 1);
    EACH_OF(width, height)
    surf2Dwrite(tex2DLod<float>(chain, (x + .5f) / width, (y + .5f) / height, level - 1), out,
                x * sizeof(float), y);
}

__global__ void shade(Texture chain, float *out, float coarsest)
{
    EACH_TEXEL
    out[y * WIDTH + x] =
        tex2DLod<float>(chain, (x + .5f) / WIDTH, (y + .5f) / HEIGHT, coarsest * y / HEIGHT);
}

// Uploads level 0, and makes each other level from the one before, through the chain's own texture.
static Texture build_chain(int levels)
{
    cudaResourceDesc resource{};
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
    cudaMipmappedArray_t &memory = resource.res.mipmap.mipmap;
    resource.resType = cudaResourceTypeMipmappedArray;
    TRY(cudaMallocMipmappedArray(&memory, &channels, make_cudaExtent(WIDTH, HEIGHT, 0), levels,
                                 cudaArraySurfaceLoadStore));
    cudaTextureDesc sampler = UNIT;
    sampler.mipmapFilterMode = cudaFilterModeLinear;
    sampler.maxMipmapLevelClamp = float(levels - 1);
    Texture chain = make_texture(resource, sampler);
    for (int level = 0; level < levels; level++) {
        cudaArray_t array;
        TRY(cudaGetMipmappedArrayLevel(&array, memory, level));
        if (level)
            make_level<<<GRID, BLOCK>>>(chain, surface_over(array), level);
        else
            upload_picture(array, WIDTH, HEIGHT);
        TRY(cudaDeviceSynchronize());
    }
    return chain;
}

static void chain_built_level_by_level()
{
    shade<<<GRID, BLOCK>>>(build_chain(8), results, 10);
}

static void levels_of_a_short_chain()
{
    shade<<<GRID, BLOCK>>>(build_chain(4), results, 3);
}

__global__ void relax(Texture in, Surface out, int colour)
{
    EACH_TEXEL
    if (x > 0 && y > 0 && x < WIDTH - 1 && y < HEIGHT - 1 && (x + y) % 2 == colour) {
        float sum = tex2D<float>(in, x - 1, y) + tex2D<float>(in, x + 1, y) +
                    tex2D<float>(in, x, y - 1) + tex2D<float>(in, x, y + 1);
        surf2Dwrite(sum / 4, out, x * sizeof(float), y);
    }
}

static void red_and_black()
{
    cudaArray_t array = new_array(WIDTH, HEIGHT, 0, cudaArraySurfaceLoadStore);
    upload_picture(array, WIDTH, HEIGHT);
    Texture in = make_texture(of_array(array), NEAREST);
    Surface out = surface_over(array);
    for (int sweep = 0; sweep < 4; sweep++)
        relax<<<GRID, BLOCK>>>(in, out, sweep % 2);
    crop<<<GRID, BLOCK>>>(in, results, 0, 0, WIDTH, HEIGHT);
}

__global__ void erode_inside(Texture in, Surface out, int margin)
{
    EACH_OF(WIDTH - margin, HEIGHT - margin)
    if (x >= margin && y >= margin) {
        float least = fminf(fminf(tex2D<float>(in, x - 1, y), tex2D<float>(in, x + 1, y)),
                            fminf(tex2D<float>(in, x, y - 1), tex2D<float>(in, x, y + 1)));
        surf2Dwrite(least, out, x * sizeof(float), y);
    }
}

// Each pass leaves a wider border unwritten, which the next one does not read.
static void interior_only()
{
    constexpr int passes = 3;
    Texture in = texture_of_picture(WIDTH, HEIGHT, NEAREST);
    for (int margin = 1; margin <= passes; margin++) {
        cudaArray_t next = new_array(WIDTH, HEIGHT, 0, cudaArraySurfaceLoadStore);
        erode_inside<<<GRID, BLOCK>>>(in, surface_over(next), margin);
        in = make_texture(of_array(next), NEAREST);
    }
    crop<<<GRID, BLOCK>>>(in, results, passes, passes, WIDTH - 2 * passes, HEIGHT - 2 * passes);
}

int main(int count, char **words)
{
    return run_idioms({IDIOM(atlas_with_room_to_spare), IDIOM(corner_of_a_picture),
                       IDIOM(one_texel_and_two), IDIOM(panorama), IDIOM(tiles),
                       IDIOM(transfer_function), IDIOM(colour_cube), IDIOM(transposing_and_turning),
                       IDIOM(kawase_blur), IDIOM(bloom_pyramid), IDIOM(staggered_grid),
                       IDIOM(summed_area_table), IDIOM(chain_built_level_by_level),
                       IDIOM(levels_of_a_short_chain), IDIOM(red_and_black), IDIOM(interior_only)},
                      count, words);
}
