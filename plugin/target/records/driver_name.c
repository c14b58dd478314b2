/* This file tells which build of the driver a program has loaded. */
#include "records.h"

#include <stdio.h>

struct td_driver_name td_driver_name_of(const struct td_program *program)
{
    static const char prefix[] = "libcuda.so.";
    struct td_driver_name name = {{0}, {0}};
    uint8_t id[(sizeof name.build - 1) / 2];
    const struct td_region *library = td_region_named(program, "libcuda.so");
    if (!library)
        return name;
    /* The path may go on after the version, as it does once the file has been deleted. */
    const char *slash = strrchr(library->path, '/');
    const char *file = strstr(slash ? slash : library->path, prefix);
    const char *version = file ? file + strlen(prefix) : "";
    snprintf(name.version, sizeof name.version, "%.*s", (int)strspn(version, "0123456789."),
             version);
    size_t size = td_library_build_id(&program->host, library->start, id, sizeof id);
    for (size_t i = 0; i < size; i++)
        snprintf(name.build + 2 * i, sizeof name.build - 2 * i, "%02x", id[i]);
    return name;
}

/* A core file may lack the page with the build id. A version of 1 only says that it is libcuda. */
bool td_is_same_driver(const struct td_driver_name *one, const struct td_driver_name *other)
{
    if (*one->build && *other->build)
        return !strcmp(one->build, other->build);
    return strchr(one->version, '.') && !strcmp(one->version, other->version);
}
