#include "company.h"

#ifdef __x86_64__

#include "clock.h"
#include "thread.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef SYS_clone3
#define SYS_clone3 435
#endif

static void send_stop(const struct td_company *company, struct td_guest *guest)
{
    if (!guest->stop_sent)
        syscall(SYS_tgkill, company->program->stop->pid, guest->id, SIGSTOP);
    guest->stop_sent = true;
}

static void write_slot(const struct td_company *company, const struct td_guest *guest,
                       uint64_t word)
{
    if (guest->slot)
        td_error_destroy(td_write(&company->program->host, guest->slot, &word, sizeof word));
}

void td_company_release(struct td_company *company)
{
    for (size_t i = 0; i < company->count; i++) {
        struct td_guest *guest = &company->guests[i];
        if (guest->done || guest->running ||
            ptrace(PTRACE_GETSIGINFO, guest->id, 0, &guest->signal) != 0)
            continue;
        write_slot(company, guest, 0);
        guest->running = company->moved = true;
        ptrace(PTRACE_SYSCALL, guest->id, 0, 0);
    }
}

static void change_mask(int id, uint64_t block, uint64_t unblock)
{
    uint64_t mask = 0;
    if (ptrace(PTRACE_GETSIGMASK, id, sizeof mask, &mask) != 0)
        return;
    mask = (mask | block) & ~unblock;
    ptrace(PTRACE_SETSIGMASK, id, sizeof mask, &mask);
}

/* Leaves it as the debugger had it, but for where it stands. */
static void settle(struct td_company *company, struct td_guest *guest)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, guest->id, 0, &registers) == 0 && guest->slot && !registers.rip) {
        registers.rip = guest->return_address;
        ptrace(PTRACE_SETREGS, guest->id, 0, &registers);
        guest->done = true;
        company->inside--;
    }
    write_slot(company, guest, guest->return_address);
    if (guest->deferred)
        change_mask(guest->id, 0, guest->deferred);
    ptrace(PTRACE_SETSIGINFO, guest->id, 0, &guest->signal);
    if (guest->stop_owed)
        syscall(SYS_tgkill, company->program->stop->pid, guest->id, SIGSTOP);
    guest->running = guest->stop_sent = guest->stop_owed = false;
    guest->deferred = 0;
}

/* The debugger would never learn of a thread that started now. A pending signal puts that off. */
static bool starts_thread(const struct user_regs_struct *registers)
{
    return registers->orig_rax == SYS_clone || registers->orig_rax == SYS_clone3 ||
           registers->orig_rax == SYS_fork || registers->orig_rax == SYS_vfork;
}

/* Returns the signal to resume it with, or -1 if it stays. */
static int handle_stop(struct td_company *company, struct td_guest *guest, int status)
{
    int number = status >> 8 & 0xff;
    struct user_regs_struct registers;
    siginfo_t signal;
    if (status >> 16 || ptrace(PTRACE_GETREGS, guest->id, 0, &registers) != 0 ||
        ptrace(PTRACE_GETSIGINFO, guest->id, 0, &signal) != 0)
        return 0;
    if (number == TD_SYSCALL_STOP) {
        if (starts_thread(&registers)) {
            guest->done = true;
            send_stop(company, guest);
        }
        return 0;
    }
    if (number == SIGSTOP) {
        guest->stop_owed |= !guest->stop_sent;
        return guest->stop_sent ? -1 : 0;
    }
    /* Blocked and handed back, a signal returns to its queue with its payload. */
    if (!td_is_fault(&signal)) {
        guest->deferred |= TD_SIGNAL_BIT(number);
        change_mask(guest->id, TD_SIGNAL_BIT(number), 0);
        guest->done |= number == SIGABRT;
        if (guest->done)
            send_stop(company, guest);
        return number;
    }
    /*
     * It has returned; or met a breakpoint, a shadow stack's check or a bug, each of which it
     * meets again when the program resumes. A SIGSTOP of ours arrives before anything more runs.
     */
    if (number == SIGTRAP && signal.si_code == SI_KERNEL) {
        registers.rip--;
        ptrace(PTRACE_SETREGS, guest->id, 0, &registers);
    }
    guest->done = true;
    return guest->stop_sent ? 0 : -1;
}

bool td_company_poll(struct td_company *company)
{
    bool any = false;
    for (size_t i = 0; i < company->count; i++) {
        struct td_guest *guest = &company->guests[i];
        int status = 0;
        enum td_event event = guest->running ? td_thread_event(guest->id, &status) : TD_EVENT_NONE;
        int resume = event == TD_EVENT_STOP ? handle_stop(company, guest, status) : -1;
        guest->done |= event == TD_EVENT_GONE;
        if (resume >= 0)
            ptrace(PTRACE_SYSCALL, guest->id, 0, resume);
        else if (event != TD_EVENT_NONE)
            settle(company, guest);
        any |= guest->running;
    }
    return any;
}

void td_company_recall(struct td_company *company)
{
    const struct td_debugger *debugger = company->program->debugger;
    if (!company->count)
        return;
    struct td_guest *end = company->guests + company->count;
    for (struct td_guest *guest = company->guests; guest < end; guest++)
        if (guest->running)
            send_stop(company, guest);
    for (double deadline = td_now() + TD_STOP_SECONDS;
         td_company_poll(company) && td_now() < deadline;)
        sched_yield();
    for (struct td_guest *guest = company->guests; guest < end; guest++)
        if (guest->running)
            settle(company, guest);
    if (company->moved && debugger->threads_moved)
        td_error_destroy(debugger->threads_moved(debugger->context));
    company->moved = false;
}

#else

void td_company_release(struct td_company *company)
{
    (void)company;
}

bool td_company_poll(struct td_company *company)
{
    (void)company;
    return false;
}

void td_company_recall(struct td_company *company)
{
    (void)company;
}

#endif
