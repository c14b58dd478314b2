/* A pool of threads, started on first use. */
#include "parallel.h"

#include "arithmetic.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

static pthread_once_t started = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t posted = PTHREAD_COND_INITIALIZER;
static pthread_cond_t finished = PTHREAD_COND_INITIALIZER;
static unsigned workers = 1;

struct job {
    td_task task;
    void *context;
    size_t count;
    atomic_size_t next;
    unsigned seats; /* threads that may still join */
    unsigned busy;
    struct job *older;
};

/* The newest first: a job inside another's task is what that one waits for. */
static struct job *jobs;

static void run_tasks(struct job *job, unsigned worker)
{
    for (size_t index; (index = job->next++) < job->count;)
        job->task(job->context, index, worker);
}

static struct job *open_job(void)
{
    struct job *job = jobs;
    while (job && !job->seats)
        job = job->older;
    return job;
}

static void *serve(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&lock);
    for (;;) {
        struct job *job;
        while (!(job = open_job()))
            pthread_cond_wait(&posted, &lock);
        unsigned worker = job->seats--;
        job->busy++;
        pthread_mutex_unlock(&lock);
        run_tasks(job, worker);
        pthread_mutex_lock(&lock);
        if (!--job->busy)
            pthread_cond_broadcast(&finished);
    }
    return NULL;
}

bool td_start_thread(void *(*run)(void *), pthread_t *thread)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool running = pthread_create(thread, NULL, run, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return running;
}

static void start(void)
{
    cpu_set_t cpus;
    unsigned wanted = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    pthread_t thread;
    for (; workers < td_min(wanted, TD_MAX_WORKERS) && td_start_thread(serve, &thread); workers++)
        pthread_detach(thread);
}

unsigned td_worker_count(void)
{
    pthread_once(&started, start);
    return workers;
}

void td_parallel_for(size_t count, td_task task, void *context)
{
    struct job job = {.task = task, .context = context, .count = count};
    if (count < 2 || td_worker_count() < 2) {
        run_tasks(&job, 0);
        return;
    }
    pthread_mutex_lock(&lock);
    job.seats = td_min(count, workers) - 1;
    job.older = jobs;
    jobs = &job;
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&posted);

    run_tasks(&job, 0);

    pthread_mutex_lock(&lock);
    struct job **link = &jobs;
    while (*link != &job)
        link = &(*link)->older;
    *link = job.older;
    while (job.busy)
        pthread_cond_wait(&finished, &lock);
    pthread_mutex_unlock(&lock);
}
