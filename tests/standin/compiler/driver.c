/*
 * This makes the stand-in load a PTX compiler for each twin. It crashes in a compiler of another
 * release, as driver 590 does in that of 580.
 */
#include "../standin.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>

static void compile(void)
{
    /* Being volatile keeps the text among the library's strings. */
    const char *volatile own = RELEASE;
    void *compiler = dlopen("libnvidia-ptxjitcompiler.so.1", RTLD_LAZY);
    const char *release = compiler ? dlsym(compiler, "standin_compiler_release") : NULL;
    if (!release || strcmp(release, own) != 0)
        raise(SIGSEGV);
}

__attribute__((constructor)) static void use_compiler(void)
{
    standin_in_load = compile;
}
