/* The plugin as a library: this program traces another on the stand-in, and dumps its textures. */
#include "cases.h"
#include "td_files.h"
#include "td_texture.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define STB_IMAGE_STATIC
#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_PNG
#pragma GCC diagnostic ignored "-Wunused-function"
#include <cuda.h>
#include <stb_image.h>

enum {
    WIDTH = 32,
    HEIGHT = 5,
    TEXTURES = 3,
};

static uint8_t texel(int texture, int index)
{
    return (uint8_t)(index * 7 + texture);
}

#define TEXT(name) #name
#define DRIVER(name, ...) ((__typeof__(name) *)dlsym(driver, TEXT(name)))(__VA_ARGS__)

static int be_the_program(void)
{
    void *driver = dlopen(STANDIN_PATH, RTLD_NOW);
    CUcontext context = NULL;
    CUDA_RESOURCE_DESC resource = {
        .resType = CU_RESOURCE_TYPE_PITCH2D,
        .res.pitch2D = {0, CU_AD_FORMAT_UNSIGNED_INT8, 1, WIDTH, HEIGHT, WIDTH}};
    CUtexObject handle = 0;
    uint8_t bytes[WIDTH * HEIGHT];
    int failed = DRIVER(cuInit, 0) || DRIVER(cuDevicePrimaryCtxRetain, &context, 0) ||
                 DRIVER(cuCtxSetCurrent, context);
    for (int texture = 0; texture < TEXTURES; texture++) {
        for (int i = 0; i < WIDTH * HEIGHT; i++)
            bytes[i] = texel(texture, i);
        failed |= DRIVER(cuMemAlloc, &resource.res.pitch2D.devPtr, sizeof bytes) ||
                  DRIVER(cuMemcpyHtoD, resource.res.pitch2D.devPtr, bytes, sizeof bytes) ||
                  DRIVER(cuTexObjectCreate, &handle, &resource, &(CUDA_TEXTURE_DESC){0}, NULL);
    }
    ptrace(PTRACE_TRACEME, 0, 0, 0);
    raise(SIGSTOP);
    return failed || DRIVER(cuTexObjectDestroy, handle);
}

static void check_picture(struct td_target *target, const struct td_description *description,
                          int texture)
{
    char path[] = "/tmp/texdump-XXXXXX.png";
    struct td_source *source = NULL;
    struct td_stats stats;
    struct td_mapping mapping;
    struct td_texture opened;
    struct td_part part;
    td_texture_init(target, description, &opened);
    assert_ok(td_texture_part(&opened, &part));
    close(mkstemps(path, strlen(".png")));
    assert_ok(td_texture_values(&opened, &source));
    assert_ok(
        td_file_write(path, source, &part, 1, &(struct td_picture_options){0}, &stats, &mapping));
    td_texture_release(&opened);

    int width = 0, height = 0, channels = 0;
    uint8_t *pixels = stbi_load(path, &width, &height, &channels, 1);
    unlink(path);
    assert_true(pixels && width == WIDTH && height == HEIGHT);
    for (int i = 0; pixels && i < WIDTH * HEIGHT; i++)
        assert_int_equal(pixels[i], texel(texture, i));
    stbi_image_free(pixels);
}

/* Its source lies inside the frame, so the sanitizer sees the order of their release. */
static void check_frame(struct td_target *target, const struct td_description *description)
{
    struct td_selection nv12 = {.format = {TD_TYPE_NV12, 3}, .size_axes = 2, .size = {WIDTH, 2}};
    struct td_source *source = NULL;
    struct td_texture opened;
    uint8_t yuv[3];
    td_texture_init(target, description, &opened);
    assert_ok(td_texture_select(&opened, &nv12));
    assert_ok(td_texture_values(&opened, &source));
    assert_ok(
        td_source_read(source, &(struct td_plane){0}, &(struct td_box){0, 0, 0, 1, 1, 1}, yuv));
    assert_memory_equal(
        yuv, ((uint8_t[]){texel(0, 0), texel(0, 2 * WIDTH), texel(0, 2 * WIDTH + 1)}), sizeof yuv);
    td_texture_release(&opened);
}

static void lists_and_writes_pictures(void **state)
{
    (void)state;
    int status = 0;
    pid_t pid = fork();
    if (!pid)
        _exit(be_the_program());
    assert_true(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));

    struct td_debugger debugger = {0};
    struct td_stop stop = {.pid = pid, .thread = pid};
    struct td_options options = {.timeout = 60, .agent_path = AGENT_PATH};
    struct td_target *target = NULL;
    struct td_list list;
    assert_ok(td_target_open(&debugger, &stop, &options, &target));
    assert_ok(td_target_list(target, &list));
    assert_int_equal(list.count, TEXTURES);
    for (int texture = 0; texture < TEXTURES; texture++)
        check_picture(target, &list.items[texture], texture);
    check_frame(target, &list.items[0]);
    td_target_destroy(target);

    ptrace(PTRACE_DETACH, pid, 0, 0);
    assert_true(waitpid(pid, &status, 0) == pid && status == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lists_and_writes_pictures)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
