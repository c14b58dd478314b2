/*
 * This is the pool of threads, which is started on first use. Each call of td_parallel_for is a
 * job, with some vacancies for threads of the pool. The caller and those who join it take tasks
 * from a shared counter until none is left.
 */
#include "parallel.h"

#include "arithmetic.h"
#include "clock.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

/*
 * An idle thread spins for this long before it sleeps. Jobs follow one another more closely than
 * this, and waking a thread takes about as long.
 */
#define AWAKE_SECONDS 0.0003

static pthread_once_t started = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static unsigned workers = 1;

struct job {
    td_task task;
    void *context;
    size_t count;
    atomic_size_t next;       /* the index of the next task to be taken */
    unsigned vacancies;       /* how many threads may still join */
    atomic_uint busy;         /* how many have joined, and not yet finished */
    const struct job *parent; /* the job whose task has started this one */
    struct job *older;
};

/* The newest job comes first, because the task that has started a nested job is waiting for it. */
static struct job *jobs;
static atomic_uint all_vacancies; /* the sum over all jobs, which can be read without the lock */
static _Thread_local const struct job *current;

static void run_tasks(struct job *job, unsigned worker)
{
    const struct job *before = current;
    current = job;
    for (size_t index; (index = job->next++) < job->count;)
        job->task(job->context, index, worker);
    current = before;
}

/* Joins a job, or waits for a change. A thread that awaits a job joins only those nested in it. */
static void join_or_wait(const struct job *awaited)
{
    double end = td_now() + AWAKE_SECONDS;
    while (!all_vacancies && (!awaited || awaited->busy) && td_now() < end)
        sched_yield();
    pthread_mutex_lock(&lock);
    struct job *job = jobs;
    while (job && (!job->vacancies || (awaited && job->parent != awaited)))
        job = job->older;
    if (job) {
        unsigned worker = job->vacancies--;
        all_vacancies--;
        job->busy++;
        pthread_mutex_unlock(&lock);
        run_tasks(job, worker);
        pthread_mutex_lock(&lock);
        /* The job's tasks are all taken, so no other thread need join it. */
        all_vacancies -= job->vacancies;
        job->vacancies = 0;
        if (!--job->busy)
            pthread_cond_broadcast(&changed);
    } else if (awaited ? awaited->busy : td_now() >= end) {
        pthread_cond_wait(&changed, &lock);
    }
    pthread_mutex_unlock(&lock);
}

static void *run_worker(void *unused)
{
    for (;;)
        join_or_wait(NULL);
    return unused;
}

bool td_start_thread(void *(*run)(void *), void *context, pthread_t *thread)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool running = pthread_create(thread, NULL, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return running;
}

static void start(void)
{
    cpu_set_t cpus;
    unsigned wanted = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    pthread_t thread;
    for (; workers < td_min(wanted, TD_MAX_WORKERS) && td_start_thread(run_worker, NULL, &thread);
         workers++)
        pthread_detach(thread);
}

unsigned td_worker_count(void)
{
    pthread_once(&started, start);
    return workers;
}

void td_parallel_for(size_t count, td_task task, void *context)
{
    struct job job = {.task = task, .context = context, .count = count, .parent = current};
    if (count < 2 || td_worker_count() < 2) {
        run_tasks(&job, 0);
        return;
    }
    pthread_mutex_lock(&lock);
    job.vacancies = td_min(count, workers) - 1;
    all_vacancies += job.vacancies;
    job.older = jobs;
    jobs = &job;
    pthread_mutex_unlock(&lock);
    pthread_cond_broadcast(&changed);

    run_tasks(&job, 0);

    pthread_mutex_lock(&lock);
    struct job **link = &jobs;
    while (*link != &job)
        link = &(*link)->older;
    *link = job.older;
    all_vacancies -= job.vacancies;
    job.vacancies = 0;
    pthread_mutex_unlock(&lock);
    while (job.busy)
        join_or_wait(&job);
}
