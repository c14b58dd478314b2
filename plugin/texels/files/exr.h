/* The writer and the reader of .exr files share this header, which brings in OpenEXR's C API. */
#ifndef TD_EXR_H
#define TD_EXR_H

#include <openexr.h>

/* This error handler does nothing. It replaces the library's own, which prints. */
void td_exr_stay_quiet(exr_const_context_t context, exr_result_t code, const char *message);

#endif
