#include "td_watchdog.h"

#include "clock.h"
#include "parallel.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NUDGE_SECONDS 1.0

static struct {
    pthread_t watcher;
    int ended;
    int pid, thread;
    double deadline;
    bool expired;
} dog;

static void *watch(void *unused)
{
    for (double left; (left = dog.deadline - td_now()) > 0;) {
        struct pollfd ended = {.fd = dog.ended, .events = POLLIN};
        if (poll(&ended, 1, (int)(1000 * (left < NUDGE_SECONDS ? left : NUDGE_SECONDS)) + 1) > 0)
            return unused;
        if (dog.pid) {
            syscall(SYS_tgkill, dog.pid, dog.pid, SIGURG);
            syscall(SYS_tgkill, dog.pid, dog.thread, SIGURG);
        }
    }
    dog.expired = true;
    kill(getpid(), SIGINT);
    return unused;
}

bool td_watchdog_start(int32_t pid, int32_t thread, double seconds)
{
    dog = (__typeof__(dog)){.ended = eventfd(0, EFD_CLOEXEC),
                            .pid = pid,
                            .thread = thread,
                            .deadline = td_now() + seconds};
    if (dog.ended < 0)
        return false;
    if (!td_start_thread(watch, &dog.watcher)) {
        close(dog.ended);
        return false;
    }
    td_work_lend_interrupts(true);
    return true;
}

bool td_watchdog_stop(void)
{
    eventfd_write(dog.ended, 1);
    pthread_join(dog.watcher, NULL);
    close(dog.ended);
    td_work_lend_interrupts(false);
    return dog.expired;
}
