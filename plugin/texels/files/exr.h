#ifndef TD_EXR_H
#define TD_EXR_H

#include <openexr.h>

/* An error handler. The library's own prints. */
void td_exr_stay_quiet(exr_const_context_t context, exr_result_t code, const char *message);

#endif
