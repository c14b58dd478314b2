/*
 * This file starts a helper, signals to it through a socket, and stops it. gdb reaps any child,
 * so only the socket tells us that the helper has died.
 */
#include "process.h"

#include "clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MILLISECONDS 50 /* While waiting for the helper, we look for Ctrl-C this often. */

bool td_helper_is_running(const struct td_helper *helper)
{
    struct pollfd closed = {helper->socket, POLLRDHUP, 0};
    return helper->pid && poll(&closed, 1, 0) == 0;
}

void td_helper_stop(struct td_helper *helper)
{
    if (!helper->pid)
        return;
    if (td_helper_is_running(helper))
        kill(helper->pid, SIGKILL);
    close(helper->socket);
    waitpid(helper->pid, NULL, WNOHANG);
    helper->pid = 0;
}

static struct td_error *receive(struct td_helper *helper, void *bytes, size_t size, double timeout)
{
    struct td_error *error = NULL;
    struct pollfd readable = {helper->socket, POLLIN, 0};
    for (double deadline = td_now() + timeout;
         !error && poll(&readable, 1, POLL_MILLISECONDS) <= 0;)
        error = td_now() < deadline
                    ? td_work_check()
                    : td_error_create(TD_ERROR_SYSTEM,
                                      "the helper did not answer within %g s; try again "
                                      "with a longer --timeout",
                                      timeout);
    if (!error && recv(helper->socket, bytes, size, MSG_WAITALL) != (ssize_t)size)
        error = td_error_create(TD_ERROR_SYSTEM, "the helper died; try again");
    if (error)
        td_helper_stop(helper);
    return error;
}

struct td_error *td_helper_exchange(struct td_helper *helper, enum td_helper_message message,
                                    double timeout)
{
    char byte = (char)message;
    send(helper->socket, &byte, 1, MSG_NOSIGNAL);
    return receive(helper, &byte, 1, timeout);
}

static struct td_error *run(void *helper, double timeout)
{
    return td_helper_exchange(helper, TD_MESSAGE_REQUEST, timeout);
}

struct td_mailbox td_helper_mailbox(struct td_helper *helper, const struct td_options *options)
{
    return (struct td_mailbox){td_process_space(helper->pid), helper->mailbox, run, helper,
                               options->timeout + TD_HELPER_START_SECONDS};
}

static bool is_changed(const char *variable, const char *const *changes)
{
    size_t length = strcspn(variable, "=");
    for (; *changes; changes++)
        if (strcspn(*changes, "=") == length && !strncmp(*changes, variable, length))
            return true;
    return false;
}

static char **environment_with(const char *const *changes)
{
    size_t count = 0, kept = 0;
    for (char **each = environ; *each; each++)
        count++;
    for (const char *const *each = changes; *each; each++)
        count++;
    char **variables = calloc(count + 1, sizeof *variables);
    for (char **each = environ; variables && *each; each++)
        if (!is_changed(*each, changes))
            variables[kept++] = *each;
    for (; variables && *changes; changes++)
        if (strchr(*changes, '='))
            variables[kept++] = (char *)*changes;
    return variables;
}

static int spawn(const char *path, const char *driver_path, const char *const *changes, int socket,
                 pid_t *pid)
{
    char *arguments[] = {(char *)path, (char *)driver_path, NULL};
    char **variables = environment_with(changes);
    if (!variables)
        return ENOMEM;
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
    /* The helper gets a session of its own, so that Ctrl-C does not reach it. */
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int failure = posix_spawn(pid, arguments[0], &files, &attributes, arguments, variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    free(variables);
    return failure;
}

struct td_error *td_helper_spawn(struct td_helper *helper, const char *path,
                                 const char *driver_path, const char *const *changes)
{
    int sockets[2];
    pid_t pid = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return td_error_from_errno("cannot start the helper");
    int failure = spawn(path, driver_path, changes, sockets[1], &pid);
    close(sockets[1]);
    if (failure) {
        close(sockets[0]);
        errno = failure;
        return td_error_from_errno("cannot start %s", path);
    }
    helper->pid = pid;
    helper->socket = sockets[0];
    return receive(helper, &helper->mailbox, sizeof helper->mailbox, TD_HELPER_START_SECONDS);
}
