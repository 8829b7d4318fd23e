/* process.c - a process's link with its recorder */
#include "probe/internal.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "probe/library.h"
#include "probe/sandbox.h"
#include "record/board.h"
#include "record/passing.h"

enum { RECORDER_TIMEOUT_S = 5 };

struct gw_probe gw_probe;
struct gw_hub *gw_hub;
GW_TLS bool gw_taking_precautions;

static char socket_name[GW_SOCKET_NAME_BYTES];
static uint32_t domains;
static uint32_t process_id;
static struct gw_thread *definitions;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static GW_TLS bool holding;
static int holder_errno, holder_cancel_state;

/* Zeroed, and not from the program's allocator; NULL on failure. */
static void *new_pages(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

/* The child must not write to its parent's rings. It asks for its own at its first event. */
static void after_fork_in_child(void)
{
    int saved = errno;
    pthread_mutex_init(&lock, NULL);
    holding = false;
    process_id = 0;
    definitions = NULL;
    atomic_store(&gw_probe.correlations, 0);
    gw_threads_reset();
    gw_definitions_reset();
    gw_sites_reset();
    errno = saved;
}

static void read_settings(void)
{
    int saved = errno;
    const char *text = getenv(GW_PROBE_VARIABLE);
    const char *comma = text ? strchr(text, ',') : NULL;
    if (comma && (size_t)(comma - text) < sizeof socket_name) {
        char *rest;
        memcpy(socket_name, text, comma - text);
        if (*text == GW_SANDBOX_MARK)
            gw_sandbox_inherit();
        gw_probe.clock = strtoul(comma + 1, &rest, 10);
        domains = *rest ? strtoul(rest + 1, &rest, 10) : 0;
        gw_probe.modes = *rest ? strtoul(rest + 1, NULL, 10) : 0;
        gw_periods_read();
        pthread_atfork(NULL, NULL, after_fork_in_child);
    } else {
        gw_process_detach();
    }
    errno = saved;
}

uint32_t gw_domains(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static _Atomic bool known;
    if (GW_LIKELY(atomic_load_explicit(&known, memory_order_acquire)))
        return domains;
    if (gw_libc_suffices())
        pthread_once(&once, read_settings);
    else
        gw_process_detach();
    known = true;
    return domains;
}

/* Reads the settings before the program can clear its environment. */
__attribute__((constructor)) static void on_load(void)
{
    gw_domains();
}

void gw_spend(uint64_t ticks)
{
    if (gw_hub)
        atomic_fetch_add_explicit(&gw_hub->spent, ticks, memory_order_relaxed);
}

void gw_set_in_mpi(bool inside)
{
    if (gw_hub)
        atomic_store(&gw_hub->in_mpi,
                     inside && gw_sandbox_allows(GW_NEED_RECORDING) ? getpid() : 0);
}

void gw_process_detach(void)
{
    atomic_fetch_or(&gw_probe.off, GW_OFF_DETACHED);
}

static bool same_user(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size))
        return false;
    errno = EACCES;
    return peer.uid == geteuid();
}

/* `passed` goes along with GW_WANTS_HOLD. On success the caller owns both descriptors. */
static bool exchange(int fd, enum gw_wanted wanted, int passed, struct gw_ring_grant *grant,
                     int received[GW_MOST_PASSED])
{
    struct sockaddr_un address;
    socklen_t length = gw_socket_address(&address, socket_name);
    struct timeval timeout = {.tv_sec = RECORDER_TIMEOUT_S};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    struct gw_ring_request request = {GW_RING_PROTOCOL, process_id, wanted};
    if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, length)) || !same_user(fd) ||
        gw_send_with(fd, &request, sizeof request, &passed, wanted == GW_WANTS_HOLD) < 0)
        return false;

    /* A timer of the program's restarts the socket's timeout, so keep a deadline too. */
    int64_t deadline = gw_clock_ns(CLOCK_MONOTONIC) + RECORDER_TIMEOUT_S * GW_NS_PER_S;
    ssize_t size;
    do
        size = gw_receive_with(fd, grant, sizeof *grant, received);
    while (size < 0 && errno == EINTR && gw_clock_ns(CLOCK_MONOTONIC) < deadline);
    if (size != sizeof *grant) {
        errno = size < 0 ? ETIMEDOUT : ECONNRESET;
        return false;
    }
    if (received[0] >= 0 && received[1] < 0)
        close(received[0]);
    errno = EMFILE;
    return received[1] >= 0;
}

static void *map_and_close(int fd, size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int saved = errno;
    close(fd);
    errno = saved;
    return memory == MAP_FAILED ? NULL : memory;
}

/* Returns the descriptor of what was wanted, or -1. */
static int ask_recorder(enum gw_wanted wanted, int passed, struct gw_ring_grant *grant)
{
    int received[GW_MOST_PASSED];
    errno = EPERM;
    int fd = gw_sandbox_allows(GW_NEED_RECORDER) ? socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)
                                                 : -1;
    if (fd < 0)
        return -1;
    bool granted = exchange(fd, wanted, passed, grant, received);
    int cause = errno;
    close(fd);
    errno = cause;
    if (!granted)
        return -1;

    if (gw_hub)
        close(received[1]);
    else
        gw_hub = map_and_close(received[1], sizeof *gw_hub);
    return received[0];
}

void gw_process_have_held(int fd)
{
    ask_recorder(GW_WANTS_HOLD, fd, &(struct gw_ring_grant){0});
}

struct gw_board *gw_board_new(void)
{
    static bool refused; /* asking again might wait for a recorder that is stuck, each time */
    int saved = errno;
    struct gw_board *board = NULL;
    if (gw_process_lock()) {
        struct gw_ring_grant grant;
        int fd = refused ? -1 : ask_recorder(GW_WANTS_BOARD, -1, &grant);
        board = fd < 0 ? NULL : map_and_close(fd, GW_BOARD_BYTES);
        refused = !board;
        gw_process_unlock();
    }
    if (!board)
        board = new_pages(GW_BOARD_BYTES);
    errno = saved;
    return board;
}

struct gw_thread *gw_process_new_writer(bool is_main)
{
    struct gw_ring_grant grant;
    int fd = ask_recorder(is_main ? GW_WANTS_MAIN_THREADS_RING : GW_WANTS_RING, -1, &grant);
    if (fd < 0)
        return NULL;
    struct gw_ring *ring = map_and_close(fd, sizeof *ring + grant.bytes);
    struct gw_thread *writer = gw_hub && ring ? new_pages(sizeof *writer) : NULL;
    if (!writer) {
        if (ring)
            munmap(ring, sizeof *ring + grant.bytes);
        return NULL;
    }
    /* A child made by a raw clone runs no fork handler. It must find no ring to write to. */
    madvise(writer, sizeof *writer, MADV_WIPEONFORK);
    process_id = grant.process;
    writer->ring = ring;
    writer->mask = grant.bytes - 1;
    return writer;
}

static void join_recorder(void)
{
    definitions = gw_process_new_writer(false);
    if (definitions || gw_taking_precautions)
        return;
    gw_process_detach();
    if (gw_hub) { /* from its parent */
        atomic_fetch_add(&gw_hub->shut_out, 1);
        return;
    }
    /* With no recorder to carry a note, this is the one thing that the probe prints. */
    dprintf(STDERR_FILENO,
            "gpuwrap: %s (pid %d) is not recorded: it can't reach its recorder (%m); %s\n",
            program_invocation_short_name, getpid(),
            gw_sandbox_allows(GW_NEED_RECORDER)
                ? "start gpuwrap in the same container, and as the same user, as the program"
                : "the sandbox that it was started in forbids that");
}

struct gw_thread *gw_process_lock(void)
{
    gw_domains();
    if (holding || atomic_load(&gw_probe.off) & GW_OFF_DETACHED)
        return NULL;
    int saved = errno, cancel_state;
    holding = true;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    holder_errno = saved;
    holder_cancel_state = cancel_state;
    if (!definitions && !(atomic_load(&gw_probe.off) & GW_OFF_DETACHED))
        join_recorder();
    if (definitions)
        return definitions;
    gw_process_unlock();
    return NULL;
}

void gw_process_unlock(void)
{
    int saved = holder_errno, cancel_state = holder_cancel_state;
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancel_state, NULL);
    holding = false;
    errno = saved;
}
