/*
 * A drainer gives a pass's bands to its drain, on a thread of its own. Writing a file takes longer
 * than all else in a pass, so that thread goes from band to band and never waits for the others.
 *
 * Once td_drainer_start has succeeded, td_drainer_stop must follow. A zeroed drainer may be stopped
 * too. All calls come from the pass's own thread.
 */
#ifndef TD_DRAINER_H
#define TD_DRAINER_H

#include "pass.h"

#include <pthread.h>

#define TD_DRAINER_BANDS 2 /* the most that may be waiting, with the one in hand */

struct td_drainer {
    const struct td_pass *pass; /* NULL unless the thread runs */
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct td_band bands[TD_DRAINER_BANDS];
    const void *bytes[TD_DRAINER_BANDS];
    uint64_t given, drained; /* counts of bands */
    bool stopping;
    struct td_error *error;
};

/* Returns false if no thread can be had. */
bool td_drainer_start(struct td_drainer *drainer, const struct td_pass *pass);
/* Hands over a band, for which there must be room. Its bytes stay in use until it is drained. */
void td_drainer_give(struct td_drainer *drainer, const struct td_band *band, const void *bytes);
/* Waits until at most `left` bands remain, or returns the drain's error, which is final. */
struct td_error *td_drainer_await(struct td_drainer *drainer, unsigned left);
/* Waits for the band in hand, and drops any other. */
void td_drainer_stop(struct td_drainer *drainer);

#endif
