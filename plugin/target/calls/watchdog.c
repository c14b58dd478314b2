#include "td_watchdog.h"

#include "parallel.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

static pthread_t watcher;
static struct pollfd ended = {.events = POLLIN}; /* an eventfd that td_watchdog_stop signals */
static struct timespec time_limit;
static _Atomic enum td_watchdog state;

static void *watch(void *unused)
{
    if (ppoll(&ended, 1, &time_limit, NULL) == 0) {
        state = TD_WATCHDOG_EXPIRED;
        kill(getpid(), SIGINT);
    }
    return unused;
}

bool td_watchdog_start(double seconds)
{
    time_limit.tv_sec = (time_t)seconds;
    time_limit.tv_nsec = (long)((seconds - (double)time_limit.tv_sec) * 1e9);
    ended.fd = eventfd(0, EFD_CLOEXEC);
    if (ended.fd < 0)
        return false;
    state = TD_WATCHDOG_ON;
    if (!td_start_thread(watch, NULL, &watcher)) {
        state = TD_WATCHDOG_OFF;
        close(ended.fd);
        return false;
    }
    td_work_lend_interrupts(true);
    return true;
}

enum td_watchdog td_watchdog_state(void)
{
    return state;
}

bool td_watchdog_stop(void)
{
    eventfd_write(ended.fd, 1);
    pthread_join(watcher, NULL);
    close(ended.fd);
    td_work_lend_interrupts(false);
    return atomic_exchange(&state, TD_WATCHDOG_OFF) == TD_WATCHDOG_EXPIRED;
}
