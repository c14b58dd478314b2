/* This file tells which version of texdump the plugin belongs to. */
#include "td_base.h"

const char *td_release(void)
{
    return TD_RELEASE;
}
