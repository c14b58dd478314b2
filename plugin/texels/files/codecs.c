/* This file loads libtexdump_codecs.so, which lies beside the plugin. */
#include "codecs.h"

#include <dlfcn.h>

struct td_error *td_codecs_load(const struct td_codecs **codecs)
{
    void *module = dlopen("libtexdump_codecs.so", RTLD_NOW | RTLD_LOCAL);
    *codecs = module ? dlsym(module, "texdump_codecs") : NULL;
    return *codecs ? NULL
                   : td_error_create(TD_ERROR_SYSTEM,
                                     "cannot load libtiff and minizip (%.600s); install texdump "
                                     "again, or use an .npy file",
                                     dlerror());
}
