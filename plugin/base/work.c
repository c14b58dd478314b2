/* This file handles Ctrl-C, the signals that end the debugger, and the progress line. */
#include "arithmetic.h"
#include "clock.h"
#include "td_base.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define REPORT_SECONDS 0.2 /* between two updates of the progress line */

static atomic_bool interrupted;
static atomic_int ending; /* SIGTERM or SIGHUP, once one has come */
static unsigned depth;    /* of nested calls of td_work_begin */
static struct sigaction debugger_action;
static double next_report;
static bool reported; /* A progress line is on the terminal. */

static void note_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = true;
}

static const struct sigaction own_action = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};

static void note_ending(int signal_number)
{
    ending = signal_number;
}

void td_work_defer_ending(bool deferred)
{
    static const int signals[] = {SIGTERM, SIGHUP};
    static const struct sigaction own = {.sa_handler = note_ending, .sa_flags = SA_RESTART};
    static struct sigaction before[TD_COUNT(signals)];
    static unsigned holders;
    if (deferred ? holders++ : --holders)
        return;
    for (size_t i = 0; i < TD_COUNT(signals); i++) {
        if (deferred)
            sigaction(signals[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN)
            sigaction(signals[i], deferred ? &own : &before[i], NULL);
    }
    if (!deferred && ending)
        raise(atomic_exchange(&ending, 0));
}

void td_work_begin(void)
{
    if (depth++)
        return;
    interrupted = false;
    next_report = td_now() + 1;
    sigaction(SIGINT, &own_action, &debugger_action);
}

void td_work_lend_interrupts(bool lent)
{
    if (depth)
        sigaction(SIGINT, lent ? &debugger_action : &own_action, NULL);
}

bool td_work_end(void)
{
    if (--depth)
        return false;
    if (reported)
        dprintf(STDERR_FILENO, "\r\033[K");
    reported = false;
    sigaction(SIGINT, &debugger_action, NULL);
    return atomic_exchange(&interrupted, false) || ending;
}

struct td_error *td_work_check(void)
{
    return interrupted || ending ? td_error_create(TD_ERROR_INTERRUPTED, "interrupted") : NULL;
}

struct td_error *td_work_progress(uint64_t done, uint64_t total)
{
    if (depth && total && td_now() >= next_report && isatty(STDERR_FILENO)) {
        dprintf(STDERR_FILENO, "\rtexdump: %.0f%% (Ctrl-C cancels)\033[K",
                100.0 * (double)done / (double)total);
        reported = true;
        next_report = td_now() + REPORT_SECONDS;
    }
    return td_work_check();
}
