#include "drainer.h"

#include "parallel.h"

static void *drain_bands(void *context)
{
    struct td_drainer *self = context;
    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        if (self->drained == self->given) {
            pthread_cond_wait(&self->changed, &self->lock);
            continue;
        }
        size_t place = self->drained % TD_DRAINER_BANDS;
        pthread_mutex_unlock(&self->lock);
        struct td_error *error =
            self->pass->drain(self->pass->drain_context, &self->bands[place], self->bytes[place]);
        pthread_mutex_lock(&self->lock);
        self->error = error;
        self->stopping |= error != NULL;
        self->drained++;
        pthread_cond_signal(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

bool td_drainer_start(struct td_drainer *drainer, const struct td_pass *pass)
{
    *drainer = (struct td_drainer){
        .pass = pass, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    if (!td_start_thread(drain_bands, drainer, &drainer->thread))
        drainer->pass = NULL;
    return drainer->pass;
}

void td_drainer_give(struct td_drainer *drainer, const struct td_band *band, const void *bytes)
{
    pthread_mutex_lock(&drainer->lock);
    size_t place = drainer->given++ % TD_DRAINER_BANDS;
    drainer->bands[place] = *band;
    drainer->bytes[place] = bytes;
    pthread_cond_signal(&drainer->changed);
    pthread_mutex_unlock(&drainer->lock);
}

struct td_error *td_drainer_await(struct td_drainer *drainer, unsigned left)
{
    pthread_mutex_lock(&drainer->lock);
    while (!drainer->stopping && drainer->given - drainer->drained > left)
        pthread_cond_wait(&drainer->changed, &drainer->lock);
    struct td_error *error = drainer->error;
    drainer->error = NULL;
    pthread_mutex_unlock(&drainer->lock);
    return error;
}

void td_drainer_stop(struct td_drainer *drainer)
{
    if (!drainer->pass)
        return;
    pthread_mutex_lock(&drainer->lock);
    drainer->stopping = true;
    pthread_cond_signal(&drainer->changed);
    pthread_mutex_unlock(&drainer->lock);
    pthread_join(drainer->thread, NULL);
    td_error_destroy(drainer->error);
    drainer->pass = NULL;
}
