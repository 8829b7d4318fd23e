/* start.c - starting the recorder, then the program */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <net/if.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <sys/wait.h>

#include "cli/install.h"
#include "cli/ranks.h"
#include "counters/seat.h"
#include "journal/ring.h"
#include "util/file.h"
#include "util/text.h"
#include "util/vec.h"
#include "wrapper/channel.h"
#include "wrapper/environment.h"
#include "wrapper/hardware.h"
#include "wrapper/wrapper.h"

enum { READY_TIMEOUT_MS = 30000 };

static _Noreturn void cannot_run(const char *program, int cause)
{
    bool unknown = cause == ENOENT && !strchr(program, '/');
    gw_warn("%s: %s", program, unknown ? "command not found" : strerror(cause));
    _exit(cause == ENOENT ? GW_EXIT_NOT_FOUND : GW_EXIT_CANNOT_RUN);
}

static void show_variables(const struct gw_wrapper *w)
{
    for (char **entry = environ; *entry; entry++)
        if (strcasestr(*entry, "gpuwrap") &&
            (!strncmp(*entry, "GPUWRAP_", 8) || strstr(*entry, gw_install_private())))
            gw_warn("rank %d: %s", w->launch.rank, *entry);
}

static _Noreturn void become_program(const struct gw_wrapper *w, const char *program)
{
    gw_environment_use_libraries(w->rocm);
    gw_environment_add_preloads(&w->options.preload);
    if (gw_log_level >= GW_LOG_TRACE)
        show_variables(w);
    sigaction(SIGCHLD, &w->user_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &w->user_mask, NULL);
    if (w->output && !w->program)
        gw_hardware_launch(w, program);
    execvp(program, w->options.operands);
    cannot_run(program, errno);
}

/* Moves a descriptor clear of the standard ones, which the user may have closed, and of those that
 * the recorder expects. */
static int lifted(int fd)
{
    int high = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, GW_LISTENER_FD + 1);
    if (fd >= 0)
        close(fd);
    return high;
}

/* Closes what we inherited for the program, so that when it closes a pipe the other end knows. */
static void close_from(int first, int keep, int keep_too, int seat)
{
    int high = GW_MAX(GW_MAX(keep, keep_too), seat);
    struct rlimit limit;
    bool rest_closed = false;
#ifdef SYS_close_range
    rest_closed = !syscall(SYS_close_range, high + 1, ~0U, 0);
#endif
    getrlimit(RLIMIT_NOFILE, &limit);
    for (int fd = first; fd < (rest_closed ? high : (int)GW_MIN(limit.rlim_cur, 4096)); fd++)
        if (fd != keep && fd != keep_too && fd != seat)
            close(fd);
}

static void silence(int fd)
{
    int null = open("/dev/null", O_RDWR);
    if (null >= 0 && null != fd) {
        dup2(null, fd);
        close(null);
    }
}

static _Noreturn void become_recorder(int channel, int listener, int argc, char **argv)
{
    dup2(channel, GW_CHANNEL_FD);
    dup2(listener, GW_LISTENER_FD);
    close_from(GW_CHANNEL_FD, GW_CHANNEL_FD, GW_LISTENER_FD, -1);
    silence(STDIN_FILENO);
    silence(STDOUT_FILENO);
    if (fcntl(STDERR_FILENO, F_GETFD) < 0)
        silence(STDERR_FILENO);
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
    int fd = lifted(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0));
    return fd < 0 || bind(fd, (struct sockaddr *)&address, length) || listen(fd, SOMAXCONN) ? -1
                                                                                            : fd;
}

/* Returns NULL when the recorder is ready; else what to tell the user, which may be nothing. */
static const char *start_recorder(struct gw_wrapper *w, char *socket_name, int argc, char **argv)
{
    sigset_t all;
    sigfillset(&all);
    int listener = open_listener(socket_name), pair[2];
    if (listener < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) ||
        (w->channel = lifted(pair[0])) < 0 || (pair[1] = lifted(pair[1])) < 0 ||
        (w->signals = lifted(signalfd(-1, &all, SFD_NONBLOCK))) < 0 || (w->recorder = fork()) < 0)
        return gw_format("can't start the recorder (%m); see ulimit -n and -u");
    if (!w->recorder)
        become_recorder(pair[1], listener, argc, argv);
    close(pair[1]);
    close(listener);

    struct gw_message message = {.word = GW_WORD_PING};
    bool answered = poll(&(struct pollfd){w->channel, POLLIN, 0}, 1, READY_TIMEOUT_MS) > 0;
    if (answered && gw_channel_receive(w->channel, &message) && message.word == GW_WORD_READY) {
        w->directory = gw_text_quoted(message.text);
        w->output = gw_format("%s", message.text);
        return NULL;
    }
    kill(w->recorder, SIGKILL);
    int status = 0;
    waitpid(w->recorder, &status, answered ? 0 : WNOHANG);
    if (WIFEXITED(status) && WEXITSTATUS(status) == GW_EXIT_USAGE)
        _exit(GW_EXIT_USAGE); /* it has named an option that can't be met */
    if (message.word == GW_WORD_REFUSED)
        return "";
    return answered ? "the recorder did not start; see 'gpuwrap doctor' and ulimit -v"
                    : "the output directory does not respond; choose another with -d";
}

static void check_options(const struct gw_wrapper *w)
{
    const struct gw_options *options = &w->options;
    if (!*options->operands)
        gw_usage_error("no program to run; try 'gpuwrap ./app', or see 'gpuwrap --help'");
    if (options->clock_interface && !if_nametoindex(options->clock_interface) && errno == ENODEV)
        gw_usage_error("--clock-interface: this node has no '%s'", options->clock_interface);
    GW_EACH (library, options->preload)
        if (strchr(*library, '/') && access(*library, R_OK))
            gw_usage_error("--preload: can't read %s: %m", *library);
    if (options->ranks && w->launch.size && !gw_ranks_count(options->ranks, 0, w->launch.size - 1))
        gw_usage_error("--ranks %s names none of this job's %d", options->ranks, w->launch.size);
}

static void advise(const struct gw_wrapper *w)
{
    const char *command = basename(*w->options.operands);
    GW_EACH (note, w->options.ignored)
        gw_warn("%s", *note);
    if (gw_environment_cuda_rival() && w->options.domains & ~GW_DOMAIN_MPI)
        gw_warn("CUDA calls and kernels are not traced: another profiler has CUDA_INJECTION64_PATH "
                "(%s); run without it",
                gw_environment_cuda_rival());
    if (gw_launcher_of_command(command))
        gw_warn("this way round, only ranks on this node can be recorded; the launcher comes "
                "first: %s%s [ITS OPTIONS] gpuwrap PROGRAM",
                command, strcmp(command, "flux") ? "" : " run");
    else if (getenv(GW_PROBE_VARIABLE))
        gw_warn("running inside another gpuwrap, which will not see %s; one is enough", command);
}

void gw_wrapper_start(struct gw_wrapper *w, int argc, char **argv)
{
    w->rocm = gw_environment_find_rocm(w->options.rocm_root);
    gw_hardware_prepare(w);
    check_options(w);
    struct gw_path program;
    const char *name = *w->options.operands;
    int cause = gw_find_program(name, &program);
    if (cause)
        cannot_run(name, cause);

    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &w->user_mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &w->user_sigchld);
    if (!gw_ranks_have(w->options.ranks, w->launch.rank))
        become_program(w, program.text);
    bool speaks = gw_ranks_is_first(w->options.ranks, w->launch.rank);
    if (speaks && gw_log_level >= GW_LOG_WARNING)
        advise(w);

    char socket_name[GW_SOCKET_NAME_BYTES];
    const char *obstacle = gw_environment_obstacle();
    if (!obstacle)
        obstacle = start_recorder(w, socket_name, argc, argv);
    pid_t wrapper = getpid();
    if (!obstacle && (w->program = fork()) < 0) {
        obstacle = "can't start another process; see ulimit -u";
        kill(w->recorder, SIGKILL);
        waitpid(w->recorder, NULL, 0);
    }
    if (obstacle) {
        if (*obstacle && speaks)
            gw_warn("running %s untraced: %s", name, obstacle);
        /* The recorder's death is no business of the program's. */
        sigemptyset(&all);
        sigaddset(&all, SIGCHLD);
        sigtimedwait(&all, NULL, &(struct timespec){0});
        become_program(w, program.text);
    }
    if (!w->program) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != wrapper)
            _exit(GW_EXIT_FAILURE);
        gw_channel_send(w->channel, GW_WORD_STARTED, getpid(), 0, NULL);
        gw_environment_preload(&w->options, socket_name);
        become_program(w, program.text);
    }
    if (gw_log_level >= GW_LOG_INFO)
        gw_warn("rank %d (%s) runs as process %d; process %d records it in %s", w->launch.rank,
                w->launch.launcher->name, w->program, w->recorder, w->directory);
    silence(STDIN_FILENO);
    silence(STDOUT_FILENO);
    close_from(STDERR_FILENO + 1, w->channel, w->signals, gw_gpu_seat);
}
