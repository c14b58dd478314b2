/*
 * This file starts the helper, signals to it through a socket, and stops it. gdb reaps any child,
 * so only the socket tells us that the helper has died.
 */
#include "helper.h"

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

/*
 * This is added to the user's timeout, since starting CUDA and compiling can take long under load.
 */
#define START_SECONDS 20.0
#define POLL_MILLISECONDS 50 /* While waiting for the helper, we look for Ctrl-C this often. */

static struct {
    pid_t pid;
    int socket;
    uint64_t mailbox;
    bool is_resting;
} helper;

static bool is_running(void)
{
    struct pollfd closed = {helper.socket, POLLRDHUP, 0};
    return helper.pid && poll(&closed, 1, 0) == 0;
}

static void stop(void)
{
    if (!helper.pid)
        return;
    if (is_running())
        kill(helper.pid, SIGKILL);
    close(helper.socket);
    waitpid(helper.pid, NULL, WNOHANG);
    helper.pid = 0;
}

static struct td_error *receive(void *bytes, size_t size, double timeout)
{
    struct td_error *error = NULL;
    struct pollfd readable = {helper.socket, POLLIN, 0};
    for (double deadline = td_now() + timeout;
         !error && poll(&readable, 1, POLL_MILLISECONDS) <= 0;)
        error = td_now() < deadline
                    ? td_work_check()
                    : td_error_create(TD_ERROR_SYSTEM,
                                      "the helper did not answer within %g s; try again "
                                      "with a longer --timeout",
                                      timeout);
    if (!error && recv(helper.socket, bytes, size, MSG_WAITALL) != (ssize_t)size)
        error = td_error_create(TD_ERROR_SYSTEM, "the helper died; try again");
    if (error)
        stop();
    return error;
}

/* Sends the helper one byte, and waits for the byte with which it answers. */
static struct td_error *exchange(char message, double timeout)
{
    send(helper.socket, &message, 1, MSG_NOSIGNAL);
    helper.is_resting = message == TD_MESSAGE_REST;
    return receive(&message, 1, timeout);
}

static struct td_error *run(void *context, double timeout)
{
    (void)context;
    return exchange(TD_MESSAGE_REQUEST, timeout);
}

void td_helper_rest(void)
{
    if (!helper.is_resting && is_running())
        td_error_destroy(exchange(TD_MESSAGE_REST, START_SECONDS));
}

/*
 * Returns our environment without CUDA_VISIBLE_DEVICES, unless that names a MIG instance. The
 * replica's GPU is chosen by its UUID, so none may be hidden.
 */
static char **helper_environment(void)
{
    static const char hidden[] = "CUDA_VISIBLE_DEVICES=";
    size_t count = 0, kept = 0;
    while (environ[count])
        count++;
    char **variables = calloc(count + 1, sizeof *variables);
    for (size_t i = 0; variables && i < count; i++)
        if (strncmp(environ[i], hidden, sizeof hidden - 1) != 0 || strstr(environ[i], "MIG-"))
            variables[kept++] = environ[i];
    return variables;
}

static int spawn(const char *path, const char *driver_path, int socket, pid_t *pid)
{
    char *arguments[] = {(char *)path, (char *)driver_path, NULL};
    char **variables = helper_environment();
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

static struct td_error *start(const char *path, const char *driver_path)
{
    int sockets[2];
    pid_t pid = 0;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return td_error_from_errno("cannot start the helper");
    int failure = spawn(path, driver_path, sockets[1], &pid);
    close(sockets[1]);
    if (failure) {
        close(sockets[0]);
        errno = failure;
        return td_error_from_errno("cannot start %s", path);
    }
    helper.pid = pid;
    helper.socket = sockets[0];
    return receive(&helper.mailbox, sizeof helper.mailbox, START_SECONDS);
}

struct td_error *td_helper_start(const struct td_options *options, const char *driver_path,
                                 struct td_mailbox *mailbox)
{
    if (helper.is_resting && is_running())
        td_error_destroy(exchange(TD_MESSAGE_WAKE, START_SECONDS));
    helper.is_resting = false;
    if (!is_running()) {
        stop();
        TD_TRY(start(options->helper_path, driver_path));
    }
    *mailbox = (struct td_mailbox){td_process_space(helper.pid), helper.mailbox, run, NULL,
                                   options->timeout + START_SECONDS};
    return NULL;
}

bool td_helper_is_alive(const struct td_mailbox *mailbox)
{
    return mailbox->space.context == td_process_space(helper.pid).context && is_running();
}

struct td_error *td_kernel_compile(const struct td_options *options, const char *driver_path,
                                   struct td_variant variant, uint32_t architecture, uint32_t *size)
{
    struct td_mailbox mailbox;
    struct td_request request = {
        .operation = TD_OP_COMPILE, .gpu.architecture = architecture, .variant = variant};
    TD_TRY(td_helper_start(options, driver_path, &mailbox));
    TD_TRY(td_mailbox_send(&mailbox, &request));
    *size = request.count;
    return NULL;
}
