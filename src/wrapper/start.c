/* start.c - starting the recorder, then the program */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <net/if.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "config.h"
#include "counters/yama.h"
#include "options/install.h"
#include "record/ring.h"
#include "util/command.h"
#include "util/file.h"
#include "util/ranks.h"
#include "util/text.h"
#include "util/vec.h"
#include "wrapper/channel.h"
#include "wrapper/descriptors.h"
#include "wrapper/environment.h"
#include "wrapper/hardware.h"
#include "wrapper/wrapper.h"

enum {
    READY_TIMEOUT_MS = 30000,
    SITE_READY_TIMEOUT_MS = 10000,
    LEAST_TASKS = 64, /* of ulimit -u, for our processes and threads to be a small share */
};

static _Noreturn void cannot_run(const char *program, int cause, bool is_sites)
{
    bool unknown = cause == ENOENT && !strchr(program, '/');
    /* A whole command in quotes, or a variable's setting, may hold a secret. */
    size_t shown =
        gw_keep_commands || gw_exists(program) ? strlen(program) : strcspn(program, " \t\n=:");
    if (is_sites) /* the user has not asked for silence */
        gw_log_level = GW_LOG_WARNING;
    gw_warn("%.*s%s: %s", (int)shown + !!program[shown], program, program[shown] ? GW_HIDDEN : "",
            unknown ? "command not found" : strerror(cause));
    _exit(cause == ENOENT ? GW_EXIT_NOT_FOUND : GW_EXIT_CANNOT_RUN);
}

static void show_variables(const struct gw_wrapper *w)
{
    for (char **entry = environ; *entry; entry++)
        if (strcasestr(*entry, "gpuwrap") &&
            (!strncmp(*entry, GW_PROBE_VARIABLE, strlen(GW_PROBE_VARIABLE)) ||
             strstr(*entry, gw_install_private())))
            gw_log("rank %d: %s", w->launch.rank, *entry);
}

static _Noreturn void become_program(const struct gw_wrapper *w, const char *program)
{
    gw_environment_use_libraries(w->rocm);
    gw_environment_add_preloads(&w->options.preload);
    if (gw_log_level >= GW_LOG_TRACE)
        show_variables(w);
    /* The deaths of our own children are no business of the program's. */
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigtimedwait(&child, NULL, &(struct timespec){0});
    sigaction(SIGCHLD, &w->user_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &w->user_mask, NULL);
    if (w->output && !w->program)
        gw_hardware_launch(w, program);
    execvp(program, w->options.operands);
    cannot_run(program, errno, w->options.site);
}

/* When this connection closes before MPI_Finalize, hydra kills the rank at once. The program's exit
 * status and its trace would be lost, so the connection has to last as long as the wrapper. */
static int launcher_connection(void)
{
    const char *text = getenv("PMI_FD");
    long fd = text ? strtol(text, NULL, 10) : -1;
    return fd > STDERR_FILENO && fd < INT_MAX && fcntl(fd, F_GETFD) >= 0 ? fd : -1;
}

static _Noreturn void become_recorder(int channel, int listener, int errors, int argc, char **argv)
{
    /* A launcher ends a failed job by killing each rank's group, and that job's trace is wanted. */
    setpgid(0, 0);
    /* Blocked, these would pile up, and count against the program's ulimit -i. */
    sigset_t queued;
    sigemptyset(&queued);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++) {
        signal(number, SIG_IGN);
        sigaddset(&queued, number);
    }
    sigprocmask(SIG_UNBLOCK, &queued, NULL);
    if (errors >= 0)
        dup2(errors, STDERR_FILENO);
    dup2(channel, GW_CHANNEL_FD);
    dup2(listener, GW_LISTENER_FD);
    gw_close_from(GW_CHANNEL_FD, (int[]){GW_CHANNEL_FD, GW_LISTENER_FD}, 2);
    gw_silence(STDIN_FILENO);
    gw_silence(STDOUT_FILENO);
    if (fcntl(STDERR_FILENO, F_GETFD) < 0)
        gw_silence(STDERR_FILENO);
    char **arguments = gw_zalloc(argc + 2, sizeof *arguments);
    arguments[0] = GW_RECORDER_FILE;
    arguments[1] = "record";
    memcpy(arguments + 2, argv + 1, (argc - 1) * sizeof *argv);
    execv(GW_PATH("%s/" GW_RECORDER_FILE, gw_install_private()), arguments);
    _exit(GW_EXIT_FAILURE);
}

static int open_listener(char name[GW_SOCKET_NAME_BYTES])
{
    uint64_t random = gw_clock_ns(CLOCK_REALTIME);
    if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0)
        return -1;
    snprintf(name, GW_SOCKET_NAME_BYTES, "gpuwrap-%d-%016" PRIx64, getpid(), random);
    struct sockaddr_un address;
    socklen_t length = gw_socket_address(&address, name);
    int fd = gw_lifted(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0));
    return fd < 0 || bind(fd, (struct sockaddr *)&address, length) || listen(fd, SOMAXCONN) ? -1
                                                                                            : fd;
}

/* A filter of system calls may kill whoever asks, so a child finds out. */
static bool may_open_sockets(void)
{
    int status = 0;
    pid_t child = prctl(PR_GET_SECCOMP) > 0 ? fork() : -1;
    if (!child) {
        int pair[2];
        prctl(PR_SET_DUMPABLE, 0);
        open_listener((char[GW_SOCKET_NAME_BYTES]){0});
        gw_socket_pair(pair);
        _exit(0);
    }
    return child < 0 || waitpid(child, &status, 0) < 0 || !status;
}

static const char *confinement(bool has_sockets)
{
    struct rlimit tasks;
    getrlimit(RLIMIT_NPROC, &tasks);
    if (tasks.rlim_cur < LEAST_TASKS && getuid())
        return "it may need all the processes and threads that ulimit -u allows; raise that to 64";
    return has_sockets ? NULL : "a sandbox forbids sockets; start gpuwrap outside it";
}

/* Returns NULL when the recorder is ready; else what to tell the user, which may be nothing. */
static const char *start_recorder(struct gw_wrapper *w, int argc, char **argv)
{
    sigset_t all;
    sigfillset(&all);
    int listener = open_listener(w->socket_name), pair[2], errors[2] = {-1, -1};
    if (listener < 0 || (w->launch.launcher->minds_output && !gw_pipe(errors, O_NONBLOCK)) ||
        !gw_socket_pair(pair) || (w->signals = gw_lifted(signalfd(-1, &all, SFD_NONBLOCK))) < 0 ||
        (w->recorder = fork()) < 0)
        return gw_format("can't start the recorder (%m); see ulimit -n and -u");
    if (!w->recorder)
        become_recorder(pair[1], listener, errors[1], argc, argv);
    w->channel = pair[0];
    close(pair[1]);
    close(listener);
    w->errors = errors[0];
    if (errors[1] >= 0)
        close(errors[1]);

    struct gw_message message = {.kind = GW_MESSAGE_WORKING};
    bool answered =
        gw_channel_await(w->channel, w->options.site ? SITE_READY_TIMEOUT_MS : READY_TIMEOUT_MS);
    gw_relay(&w->errors);
    if (answered && gw_channel_receive(w->channel, &message) && message.kind == GW_MESSAGE_READY) {
        w->directory = gw_text_quoted(message.text);
        w->output = gw_format("%s", message.text);
        return NULL;
    }
    kill(w->recorder, SIGKILL);
    int status = 0;
    waitpid(w->recorder, &status, answered ? 0 : WNOHANG);
    if (WIFEXITED(status) && WEXITSTATUS(status) == GW_EXIT_USAGE)
        gw_end_for_usage(); /* it has named an option that can't be met */
    if (message.kind == GW_MESSAGE_REFUSED)
        return "";
    return answered ? "the recorder did not start; see 'gpuwrap doctor' and ulimit -v"
                    : "the output directory does not respond; choose another with -d";
}

static void check_options(const struct gw_wrapper *w, bool has_sockets)
{
    const struct gw_options *options = &w->options;
    if (!*options->operands)
        gw_usage_error("no program to run; try 'gpuwrap ./app', or see 'gpuwrap --help'");
    if (options->clock_interface && has_sockets && !if_nametoindex(options->clock_interface) &&
        errno == ENODEV)
        gw_usage_error("--clock-interface: this node has no '%s'", options->clock_interface);
    GW_EACH (library, options->preload)
        if (strchr(*library, '/') && access(*library, R_OK))
            gw_usage_error("--preload: can't read %s: %m", *library);
    if (options->ranks && w->launch.size && !gw_ranks_count(options->ranks, 0, w->launch.size - 1))
        gw_usage_error("--ranks %s names none of this job's %d", options->ranks, w->launch.size);
}

static bool is_inside_users_gpuwrap(void)
{
    const char *settings = getenv(GW_PROBE_VARIABLE),
               *modes = settings ? strrchr(settings, ',') : NULL;
    return settings && !(modes && strtoul(modes + 1, NULL, 10) & GW_MODE_SITE);
}

static void advise(const struct gw_wrapper *w)
{
    const char *command = basename(*w->options.operands);
    GW_EACH (note, w->options.ignored)
        gw_warn("%s", *note);
    for (const struct gw_vendor *vendor = gw_vendors(); vendor->plugin; vendor++)
        if (gw_environment_rival(vendor) && w->options.domains & ~GW_DOMAIN_MPI)
            gw_warn(
                "%s calls and kernels are not traced: another profiler has %s (%s); run without it",
                gw_api_info(vendor->api)->label, vendor->variable, gw_environment_rival(vendor));
    if (gw_launcher_of_command(command))
        gw_warn("this way round, only ranks on this node can be recorded; the launcher comes "
                "first: %s%s [ITS OPTIONS] gpuwrap PROGRAM",
                command, strcmp(command, "flux") ? "" : " run");
    else if (is_inside_users_gpuwrap())
        gw_warn("running inside another gpuwrap, which will not see %s; one is enough", command);
}

static void admit_recorder(const struct gw_wrapper *w)
{
    unsetenv(GW_READER_VARIABLE);
    if (!w->options.sample || gw_yama() != GW_YAMA_BY_LEAVE)
        return;
    prctl(PR_SET_PTRACER, w->recorder, 0, 0, 0);
    setenv(GW_READER_VARIABLE, GW_PATH("%d %d", w->recorder, getpid()), 1);
}

static _Noreturn void become_traced(const struct gw_wrapper *w)
{
    admit_recorder(w);
    gw_channel_send(w->channel, GW_MESSAGE_STARTED, getpid(), NULL);
    gw_environment_preload(&w->options, w->socket_name);
    gw_environment_name_unreached(w->output, w->launch.rank);
    become_program(w, w->path);
}

void gw_wrapper_start(struct gw_wrapper *w, int argc, char **argv)
{
    gw_info(PACKAGE_STRING " in %s: rank %d of %d under %s, launch %s", gw_install_private(),
            w->launch.rank, w->launch.size, w->launch.launcher->name, w->launch.id);
    w->rocm = gw_environment_find_rocm(w->options.rocm_root);
    gw_hardware_prepare(w);
    gw_wrapper_block_signals(w);
    bool has_sockets = may_open_sockets();
    check_options(w, has_sockets);
    struct gw_path program;
    const char *name = *w->options.operands;
    int cause = gw_find_program(name, &program);
    if (cause)
        cannot_run(name, cause, w->options.site);

    if (!gw_ranks_have(w->options.ranks, w->launch.rank))
        become_program(w, program.text);
    bool speaks = gw_ranks_is_first(w->options.ranks, w->launch.rank);
    if (speaks && gw_log_level >= GW_LOG_WARNING)
        advise(w);

    const char *obstacle = gw_environment_obstacle();
    if (!obstacle)
        obstacle = confinement(has_sockets);
    if (!obstacle)
        obstacle = start_recorder(w, argc, argv);
    w->path = gw_format("%s", program.text);
    if (!obstacle && !gw_wrapper_bear(w, become_traced)) {
        obstacle = "can't start another process; see ulimit -u and -n";
        kill(w->recorder, SIGKILL);
        waitpid(w->recorder, NULL, 0);
    }
    if (obstacle) {
        if (*obstacle && speaks)
            gw_warn("running %s untraced: %s", name, obstacle);
        w->program = -1;
        become_program(w, program.text);
    }
    gw_info("rank %d: %s runs as process %d; process %d records it in %s", w->launch.rank, w->path,
            w->program, w->recorder, w->directory);
    if (w->launch.launcher->minds_output)
        gw_failure_die_slowly();
    gw_silence(STDIN_FILENO);
    gw_silence(STDOUT_FILENO);
    int kept[] = {w->channel,     w->errors,      w->signals,           w->witness.channel,
                  w->lifeline[0], w->lifeline[1], launcher_connection()};
    gw_close_from(STDERR_FILENO + 1, kept, GW_LENGTH(kept));
}
