/*
 * Notices when the driver is loaded, and then loads the recorder.
 *
 * The start-up code of nearly every library, the driver among them, calls __gmon_start__ if anyone
 * defines it. That happens after the loader has bound the library and before its constructors,
 * however it came to be loaded. The name is meant for gprof, but this library defines it to hear of
 * each new library.
 */
#include "preload.h"

#include "library.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define RECORDER "libtexdump_recorder.so"

void td_init_preload(void)
{
    static bool prepared;
    if (prepared || !environ)
        return;
    prepared = true;
    td_hide_variables();
    td_find_starters();
}

/* Every library reports the loader's count of loads, so the first one is enough. */
static int count_loads(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(unsigned long long *)count = info->dlpi_adds;
    return true;
}

/* The recorder lies in the same folder as this library. Without it the program runs unrecorded. */
static __typeof__(texdump_follow_driver) *load_recorder(void)
{
    char path[PATH_MAX + sizeof RECORDER];
    struct td_library own;
    if (!td_library_at((uintptr_t)load_recorder, &own) || !strrchr(own.path, '/') ||
        strlen(own.path) >= PATH_MAX)
        return NULL;
    size_t folder = strrchr(own.path, '/') + 1 - own.path;
    memcpy(path, own.path, folder);
    memcpy(path + folder, RECORDER, sizeof RECORDER);
    void *recorder = dlopen(path, RTLD_NOW);
    void *function = recorder ? dlsym(recorder, "texdump_follow_driver") : NULL;
    dlerror();
    return (__typeof__(texdump_follow_driver) *)function;
}

/*
 * Connects to `texdump check` and hangs up without sending anything, which tells it that this
 * process cannot be recorded.
 */
static void report_failure(const char *check_socket)
{
    static bool has_reported;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (has_reported || !check_socket || strlen(check_socket) >= sizeof address.sun_path)
        return;
    stpcpy(address.sun_path, check_socket);
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return;
    has_reported = connect(connection, (struct sockaddr *)&address, sizeof address) == 0;
    close(connection);
}

/*
 * The loader runs one library's start-up code at a time, so this needs no lock. But loading the
 * recorder runs start-up code too, which comes back here; `is_loading` ends that recursion.
 */
static void notice_libraries(void)
{
    static __typeof__(texdump_follow_driver) *follow_driver;
    static unsigned long long loads_seen;
    static bool is_loading;
    unsigned long long loads = 0;
    struct td_library driver;
    int error = errno;
    td_init_preload();
    dl_iterate_phdr(count_loads, &loads);
    if (loads != loads_seen && !is_loading && td_library_named("libcuda.so", &driver)) {
        is_loading = true;
        const char *check_socket = td_added_to("TEXDUMP_CHECK");
        follow_driver = follow_driver ? follow_driver : load_recorder();
        if (!follow_driver || !follow_driver(check_socket))
            report_failure(check_socket);
        is_loading = false;
    }
    loads_seen = loads;
    errno = error;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((visibility("default"))) void __gmon_start__(void);
void __gmon_start__(void)
{
    notice_libraries();
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/*
 * A program that is built with -pg defines __gmon_start__ itself, and libraries would call that
 * one. The program's own call, which starts the profiler, does not go through its symbol table. So
 * the symbol can be changed to send later libraries here.
 */
__attribute__((constructor)) static void start(void)
{
    struct td_library program;
    ElfW(Sym) *own =
        td_library_named("", &program) ? td_library_export(&program, "__gmon_start__") : NULL;
    if (own)
        td_library_redirect(&program, own, (uintptr_t)notice_libraries);
    notice_libraries();
}
