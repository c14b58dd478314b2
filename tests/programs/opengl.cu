// opengl [FRAMES]: maps OpenGL images of every shape that CUDA takes, with no window. Afterwards it
// maps the first of them once a frame, with new objects each time.
#include "headless_opengl.cuh"
#include "shared_images.cuh"

struct Image {
    GLenum target, stored, format, type;
    Shape shape;
};

// tests/gpu/test_graphics.py has the same list.
static const Image images[] = {
    {GL_TEXTURE_2D, GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, {500, 300, 0, 1, 1, 4}},
    {GL_TEXTURE_2D, GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, {100, 60, 0, 1, 5, 4}},
    {GL_TEXTURE_2D, GL_R8, GL_RED, GL_UNSIGNED_BYTE, {132, 70, 0, 1, 1, 1}},
    {GL_TEXTURE_2D, GL_RGBA32UI, GL_RGBA_INTEGER, GL_UNSIGNED_INT, {33, 21, 0, 1, 1, 16}},
    {GL_TEXTURE_RECTANGLE, GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, {70, 50, 0, 1, 1, 4}},
    {GL_TEXTURE_3D, GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, {40, 24, 10, 1, 3, 4}},
    {GL_TEXTURE_2D_ARRAY, GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, {48, 20, 0, 5, 3, 4}},
    {GL_TEXTURE_CUBE_MAP, GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, {64, 64, 0, 6, 1, 4}},
    {GL_TEXTURE_CUBE_MAP, GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, {40, 40, 0, 6, 3, 4}},
    {GL_RENDERBUFFER, GL_RGBA8, GL_RGBA, GL_UNSIGNED_BYTE, {90, 44, 0, 1, 1, 4}},
};
constexpr int COUNT = sizeof images / sizeof *images;
cudaGraphicsResource_t resources[COUNT + BUFFERS];
// One face of the last cubemap, and one layer of the layered image, as CUDA maps them alone.
cudaArray_t face, layer;

static GLuint make_texture(int index, GLenum target)
{
    const auto &[_, stored, format, type, shape] = images[index];
    bool flat = !shape.depth && shape.layers == 1;
    GLuint texture;
    glCreateTextures(target, 1, &texture);
    if (flat || target == GL_TEXTURE_CUBE_MAP)
        glTextureStorage2D(texture, shape.levels, stored, shape.width, shape.height);
    else
        glTextureStorage3D(texture, shape.levels, stored, shape.width, shape.height,
                           std::max(shape.depth, shape.layers));
    for (unsigned level = 0; level < shape.levels; level++) {
        auto bytes = bytes_of(index, shape, level);
        unsigned width = shape.side(shape.width, level), height = shape.side(shape.height, level);
        if (flat)
            glTextureSubImage2D(texture, level, 0, 0, width, height, format, type, bytes.data());
        else
            glTextureSubImage3D(texture, level, 0, 0, 0, width, height,
                                shape.side(shape.depth, level) * shape.layers, format, type,
                                bytes.data());
    }
    return texture;
}

static GLuint make_image(int index)
{
    const Image &image = images[index];
    if (image.target != GL_RENDERBUFFER)
        return make_texture(index, image.target);
    GLuint target;
    glCreateRenderbuffers(1, &target);
    glNamedRenderbufferStorage(target, image.stored, image.shape.width, image.shape.height);
    glCopyImageSubData(make_texture(index, GL_TEXTURE_2D), GL_TEXTURE_2D, 0, 0, 0, 0, target,
                       GL_RENDERBUFFER, 0, 0, 0, 0, image.shape.width, image.shape.height, 1);
    return target;
}

static void map_objects(int index)
{
    const Shape &shape = images[index].shape;
    if (shape.levels > 1 || shape.layers > 1) {
        CUDA(cudaGraphicsResourceGetMappedMipmappedArray(&mipmapped[index], resources[index]));
        CUDA(cudaGetMipmappedArrayLevel(&arrays[index], mipmapped[index], 0));
    } else {
        CUDA(cudaGraphicsSubResourceGetMappedArray(&arrays[index], resources[index], 0, 0));
    }
    make_objects(index, shape);
}

int main(int argc, char **argv)
{
    if (!start_opengl())
        return UNAVAILABLE;
    for (int i = 0; i < COUNT; i++)
        CUDA(cudaGraphicsGLRegisterImage(&resources[i], make_image(i), images[i].target,
                                         cudaGraphicsRegisterFlagsSurfaceLoadStore));
    for (int i = 0; i < BUFFERS; i++) {
        auto bytes = bytes_of(i, images[i].shape, 0);
        GLuint pixels;
        glCreateBuffers(1, &pixels);
        glNamedBufferData(pixels, bytes.size(), bytes.data(), GL_STATIC_DRAW);
        CUDA(cudaGraphicsGLRegisterBuffer(&resources[COUNT + i], pixels,
                                          cudaGraphicsRegisterFlagsNone));
    }
    REQUIRE(glGetError() == GL_NO_ERROR);

    CUDA(cudaGraphicsMapResources(COUNT + BUFFERS, resources));
    for (size_t i = 0, size; i < BUFFERS; i++)
        CUDA(cudaGraphicsResourceGetMappedPointer((void **)&buffers[i], &size,
                                                  resources[COUNT + i]));
    for (int i = 0; i < COUNT; i++)
        map_objects(i);
    CUDA(cudaGraphicsSubResourceGetMappedArray(&layer, resources[6], 3, 1));
    CUDA(cudaGraphicsSubResourceGetMappedArray(&face, resources[8], 4, 1));
    ready();
    check_first_texels(images[0].shape);
    for (int i = 0; i < COUNT; i++)
        destroy_objects(i);
    CUDA(cudaGraphicsUnmapResources(COUNT + BUFFERS, resources));
    for (int i = 1; i < COUNT + BUFFERS; i++)
        CUDA(cudaGraphicsUnregisterResource(resources[i]));

    for (int frame = 0; argc > 1 && frame < atoi(argv[1]); frame++) {
        CUDA(cudaGraphicsMapResources(1, resources));
        map_objects(0);
        check_first_texels(images[0].shape);
        destroy_objects(0);
        CUDA(cudaGraphicsUnmapResources(1, resources));
    }
    CUDA(cudaGraphicsUnregisterResource(resources[0]));
    return puts("OK") < 0; // unregistered
}
