/* discarded_o2: by the time it calls ready(), the compiler has dropped the variable `handle`. */
#include "scene.h"

#include <stdio.h>
#include <stdlib.h>

void ready(void);

__attribute__((noinline)) void ready(void)
{
    __asm__ volatile("" ::: "memory");
}

int main(int argc, char **argv)
{
    use_primary_context(0);
    CUtexObject handle = strtoull(argv[argc - 1], NULL, 10);
    printf("%llu\n", handle);
    ready();
    puts("OK");
    return 0;
}
