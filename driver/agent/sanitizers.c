/*
 * Keeps the agent's threads out of a sanitizer's reports. A sanitizer stands in for many of the C
 * library's functions, so it sees those threads, and what the driver does on them.
 */
#include "agent.h"

#include <dlfcn.h>

/* Each of these is NULL in a program without that sanitizer. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);
__attribute__((weak)) void __tsan_init(void);
__attribute__((weak)) void AnnotateIgnoreWritesBegin(const char *file, int line);
__attribute__((weak)) void AnnotateIgnoreWritesEnd(const char *file, int line);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

td_thread_creator *td_create_vanishing_thread = pthread_create;

/*
 * LeakSanitizer complains of a thread that it knows and cannot find, so the C library's own
 * pthread_create is used, behind the sanitizer's. ThreadSanitizer is the exception: it does not
 * look for threads, and crashes on one that it does not know.
 */
__attribute__((constructor)) static void choose_creator(void)
{
    void *own = __tsan_init ? NULL : dlsym(RTLD_NEXT, "pthread_create");
    if (own)
        *(void **)&td_create_vanishing_thread = own;
    dlerror();
}

void td_hide_from_sanitizers(bool hidden)
{
    if (__lsan_disable && __lsan_enable)
        (hidden ? __lsan_disable : __lsan_enable)();
    if (AnnotateIgnoreWritesBegin && AnnotateIgnoreWritesEnd)
        (hidden ? AnnotateIgnoreWritesBegin : AnnotateIgnoreWritesEnd)(__FILE__, __LINE__);
}
