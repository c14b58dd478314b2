/*
 * Keeps the images that the program loads, since it may free one as soon as the driver has it. An
 * image is only measured and copied here. The plugin reads and decompresses it.
 */
#include "fatbin_header.h"
#include "observer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The CUDA runtime passes each fatbin inside one of these (fatbinary_section.h). */
#define WRAPPER_MAGIC 0x466243b1U
/* In this version the code was compiled separately, and only its units have PTX (crt/link.stub). */
#define LINKED_VERSION 2
struct fatbin_wrapper {
    uint32_t magic, version;
    const char *fatbin;
    const char *const *units;
};

/* This stops at the first byte that differs, so it never reads past the end of a short text. */
static bool starts_with(const char *image, uint32_t magic)
{
    return !strncmp(image, (const char *)&magic, sizeof magic);
}

/*
 * The compiler puts a cubin's two tables after all of its sections. A section's own size cannot be
 * used, since some take no room in the image.
 */
static uint64_t cubin_bytes(const char *image)
{
    Elf64_Ehdr head;
    Elf64_Shdr first = {0};
    memcpy(&head, image, sizeof head);
    /* With very many sections, their count is in the first one's header. */
    if (!head.e_shnum && head.e_shoff)
        memcpy(&first, image + head.e_shoff, sizeof first);
    return td_max(head.e_shoff + td_max(head.e_shnum, first.sh_size) * head.e_shentsize,
                  head.e_phoff + (uint64_t)head.e_phnum * head.e_phentsize);
}

/* The driver has accepted the image, so its own account of its size can be trusted. */
uint64_t td_image_bytes(const char *image)
{
    if (starts_with(image, TD_FATBIN_MAGIC)) {
        struct td_fatbin_header header;
        memcpy(&header, image, sizeof header);
        return header.header_bytes + header.entry_bytes;
    }
    return strncmp(image, ELFMAG, SELFMAG) ? strlen(image) : cubin_bytes(image);
}

/*
 * Tells whether an image will stay as it is while its module is loaded. Read-only data does if it
 * is the program's own. In a library it does if the CUDA runtime has loaded it, which unloads the
 * module before that library goes. So the large fatbins of a framework are never copied.
 */
static bool will_stay(const char *image, bool is_from_runtime)
{
    struct td_library library;
    return td_library_at((uintptr_t)image, &library) && (is_from_runtime || !*library.path) &&
           !(td_library_segment(&library, (uintptr_t)image)->p_flags & PF_W);
}

static struct td_kept_image room_for(uint64_t bytes)
{
    void *copy = td_map_memory(bytes);
    return (struct td_kept_image){(uintptr_t)copy, copy ? bytes : 0, .is_copy = copy};
}

struct td_kept_image td_copy_image(const char *image, uint64_t bytes)
{
    struct td_kept_image kept = room_for(bytes);
    memcpy((void *)kept.address, image, kept.bytes);
    return kept;
}

static struct td_kept_image with_setting(struct td_kept_image kept)
{
    const char *setting = getenv("CUDA_FORCE_PTX_JIT");
    kept.forces_ptx = setting && *setting == '1';
    return kept;
}

struct td_kept_image td_keep_image(const char *image)
{
    const struct fatbin_wrapper *wrapper =
        starts_with(image, WRAPPER_MAGIC) ? (const struct fatbin_wrapper *)image : NULL;
    if (wrapper)
        image = wrapper->fatbin;
    if (!image)
        return (struct td_kept_image){0};
    if (!texdump_journal.head.code && !strncmp(image, ELFMAG, SELFMAG))
        return td_source_of_cubin(image);
    uint64_t bytes = td_image_bytes(image);
    if (!will_stay(image, wrapper))
        return with_setting(td_copy_image(image, bytes));
    /* The units and their list are in the same library, and so stay as long. */
    uint64_t units = wrapper && wrapper->version == LINKED_VERSION ? (uintptr_t)wrapper->units : 0;
    return with_setting(
        (struct td_kept_image){.address = (uintptr_t)image, .bytes = bytes, .units = units});
}

/* These are plain system calls, in which a thread cannot be cancelled. A pipe is not waited for. */
struct td_kept_image td_keep_image_file(const char *path)
{
    long file = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return (struct td_kept_image){0};
    long size = syscall(SYS_lseek, file, 0L, SEEK_END);
    struct td_kept_image kept = room_for(size > 0 ? size : 0);
    for (uint64_t done = 0; done < kept.bytes;) {
        long got = syscall(SYS_pread64, file, kept.address + done, kept.bytes - done, done);
        if (got > 0)
            done += got;
        else if (!got || errno != EINTR)
            td_release_image(&kept);
    }
    syscall(SYS_close, file);
    return with_setting(kept);
}

void td_release_image(struct td_kept_image *kept)
{
    if (kept->is_copy)
        munmap((void *)kept->address, kept->bytes);
    *kept = (struct td_kept_image){0};
}
