/* The ways in which a test can make the stand-in misbehave, and see what has used it. */
#include "records.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static bool names(const char *variable, const char *word)
{
    const char *value = getenv(variable);
    return value && !strcmp(value, word);
}

bool misleads(const char *trick)
{
    return names("STANDIN_MISLEAD", trick);
}

void stumble(const char *work)
{
    if (names("STANDIN_CRASH_IN", work))
        raise(SIGSEGV);
    while (names("STANDIN_HANG_IN", work)) {
        log_event("hangs");
        pause();
    }
}

void log_event(const char *word)
{
    const char *path = getenv("STANDIN_LOG");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        fprintf(file, "%d %s\n", getpid(), word);
        fclose(file);
    }
}
