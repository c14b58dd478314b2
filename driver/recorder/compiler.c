/*
 * Tells whether it is safe to have the driver compile PTX.
 *
 * The driver's compiler is a library of its own, which it loads by name, and one of another release
 * can crash it. That pair is found where only libcuda has been copied from a forward-compatible
 * package. A program whose kernels are compiled for its GPU runs well there, so loading a twin
 * would be the cause of its crash.
 */
#include "observer.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define COMPILER "libnvidia-ptxjitcompiler.so.1"

/*
 * Gives the release that ends the name of a library's file, such as "590.48.01", or else "". The
 * text lies in `resolved`, which has PATH_MAX bytes.
 */
static const char *release_of(const char *path, char *resolved)
{
    static const char mark[] = ".so.";
    const char *file = realpath(path, resolved) ? strrchr(resolved, '/') : NULL;
    const char *found = file ? strstr(file, mark) : NULL;
    return found && strchr(found + strlen(mark), '.') ? found + strlen(mark) : "";
}

/* Tells whether one of a library's strings ends with this text. It may read the whole library. */
static bool holds_text(const struct td_library *library, const char *text)
{
    for (size_t i = 0; i < library->segment_count; i++) {
        const ElfW(Phdr) *segment = &library->segments[i];
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) &&
            memmem((const void *)(library->base + segment->p_vaddr), segment->p_filesz, text,
                   strlen(text) + 1))
            return true;
    }
    return false;
}

static bool is_foreign(void *compiler)
{
    static char compiler_path[PATH_MAX], driver_path[PATH_MAX];
    struct link_map *loaded = NULL;
    struct td_library driver;
    if (dlinfo(compiler, RTLD_DI_LINKMAP, &loaded) || !td_library_named("libcuda.so", &driver))
        return false;
    const char *release = release_of(loaded->l_name, compiler_path);
    if (!*release || !strcmp(release, release_of(driver.path, driver_path)))
        return false;
    /*
     * A driver that lacks the compiler's name never loads it. One whose file has been renamed still
     * has its release among its strings.
     */
    return holds_text(&driver, COMPILER) && !holds_text(&driver, release);
}

bool td_has_foreign_compiler(void)
{
    static bool is_known, answer;
    if (is_known)
        return answer;
    is_known = true;
    /* A compiler that is missing does no harm, since the driver then returns an error. */
    void *compiler = dlopen(COMPILER, RTLD_LAZY);
    if (!compiler)
        dlerror(); /* The program is not to find this failure's message. */
    answer = compiler && is_foreign(compiler);
    /* The driver's own compiler stays, since the driver is about to use it. */
    if (answer)
        dlclose(compiler);
    return answer;
}
