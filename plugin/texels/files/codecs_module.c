/* This file is the whole of libtexdump_codecs.so, and no part of the plugin. See codecs.h. */
#include "codecs.h"

#define ADDRESS(name) name,
TD_API const struct td_codecs texdump_codecs = {TD_CODEC_FUNCTIONS(ADDRESS)};
