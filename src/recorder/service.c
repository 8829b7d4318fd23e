/* service.c - the recorder's thread that leaves the disk alone while the program runs */
#include "recorder/service.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "archive/folder.h"
#include "launchers/launchers.h"
#include "util/file.h"
#include "util/thread.h"
#include "wrapper/witness.h"

enum { TICK_MS = 250, ORPHAN_MS = 5000, COMMAND_BYTES = 1 << 20 };

static int hub_fd = -1;

/* Sealed, so that the program can't shrink it under us. Returns the mapping, or NULL. */
static void *share(size_t bytes, int *fd)
{
    *fd = memfd_create("gpuwrap", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (*fd < 0 || ftruncate(*fd, bytes) || fcntl(*fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW))
        return NULL;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, *fd, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

bool gw_service_prepare(struct gw_service *service, enum gw_clock_source source,
                        uint32_t ring_bytes)
{
    /* The limit on file sizes binds shared memory too. */
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    *service = (struct gw_service){.ring_bytes = ring_bytes, .source = source};
    errno = EFBIG;
    if (sizeof(struct gw_ring) + ring_bytes > limit.rlim_cur ||
        !(service->hub = share(sizeof *service->hub, &hub_fd)))
        return false;

    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&service->hub->alive, &attributes);
    pthread_mutex_lock(&service->hub->alive);
    pthread_mutex_init(&service->lock, NULL);
    pthread_getcpuclockid(pthread_self(), &service->main_clock);
    return true;
}

static void announce(struct gw_service *service, struct gw_news news)
{
    news.ticks = gw_ticks(service->source);
    pthread_mutex_lock(&service->lock);
    GW_PUSH(service->news, news);
    pthread_mutex_unlock(&service->lock);
}

gw_news_list gw_service_news(struct gw_service *service)
{
    pthread_mutex_lock(&service->lock);
    gw_news_list news = service->news;
    service->news = (gw_news_list){0};
    pthread_mutex_unlock(&service->lock);
    return news;
}

static uint32_t announce_process(struct gw_service *service, pid_t pid, int32_t rank,
                                 struct gw_bytes command)
{
    announce(service, (struct gw_news){.kind = GW_NEWS_PROCESS,
                                       .process = ++service->processes,
                                       .pid = pid,
                                       .rank = rank,
                                       .command = command});
    gw_hub_ring(service->hub); /* its counters start now */
    return service->processes;
}

static struct gw_bytes words_of(pid_t pid, const char *file)
{
    char *text = gw_realloc(NULL, COMMAND_BYTES, 1);
    ssize_t size = gw_read_text(GW_PATH("/proc/%d/%s", pid, file), text, COMMAND_BYTES);
    size = GW_MAX(size, 0);
    return (struct gw_bytes){gw_realloc(text, size + 1, 1), size};
}

static int32_t inner_rank_of(pid_t pid)
{
    struct gw_bytes environment = words_of(pid, "environ");
    int32_t rank = gw_launch_inner_rank(environment.data, environment.size);
    free(environment.data);
    return rank;
}

static void send_grant(int connection, struct gw_ring_grant grant, int ring_fd)
{
    int descriptors[] = {ring_fd, hub_fd};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptors)] = {0};
    struct iovec part = {&grant, sizeof grant};
    struct msghdr message = {NULL, 0, &part, 1, control, sizeof control, 0};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    *header = (struct cmsghdr){CMSG_LEN(sizeof descriptors), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(header), descriptors, sizeof descriptors);
    sendmsg(connection, &message, MSG_NOSIGNAL);
}

static void grant_ring(struct gw_service *service, int connection)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    struct gw_ring_request request;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) || peer.uid != geteuid() ||
        poll(&(struct pollfd){connection, POLLIN, 0}, 1, 1000) <= 0 ||
        recv(connection, &request, sizeof request, 0) != sizeof request ||
        request.protocol != GW_RING_PROTOCOL || request.process > service->processes)
        return;

    int fd;
    struct gw_news news = {.kind = GW_NEWS_RING, .process = request.process};
    news.ring = share(sizeof *news.ring + service->ring_bytes, &fd);
    if (news.ring) {
        news.use = !request.process  ? GW_RING_DEFINITIONS
                   : request.is_main ? GW_RING_MAIN_THREAD
                                     : GW_RING_THREAD;
        if (!request.process)
            news.process = announce_process(service, peer.pid, inner_rank_of(peer.pid),
                                            words_of(peer.pid, "cmdline"));
        announce(service, news);
        send_grant(connection, (struct gw_ring_grant){news.process, service->ring_bytes}, fd);
    }
    if (fd >= 0)
        close(fd);
}

static void announce_end(struct gw_service *service, int status)
{
    announce(service, (struct gw_news){.kind = GW_NEWS_ENDED, .status = status});
    gw_hub_ring(service->hub);
}

/* Once the program has ended: tells the wrapper whether finishing still moves. If the wrapper is
 * gone, nobody waits for us, and we must not stay on the node for long. */
static _Noreturn void watch_finishing(struct gw_service *service, bool orphan)
{
    struct gw_message message;
    if (service->hurried_in)
        gw_channel_send(GW_CHANNEL_FD, GW_WORD_LATE,
                        gw_folder_seconds_since_first_left(service->hurried_in), 0, NULL);
    for (int64_t last = 0; !orphan;) {
        if (poll(&(struct pollfd){GW_CHANNEL_FD, POLLIN, 0}, 1, TICK_MS) > 0)
            orphan = !gw_channel_receive(GW_CHANNEL_FD, &message);
        int64_t used = gw_clock_ns(service->main_clock);
        if (used != last)
            gw_channel_send(GW_CHANNEL_FD, GW_WORD_WORKING, 0, 0, NULL);
        last = used;
    }
    gw_sleep_ms(ORPHAN_MS);
    _exit(GW_EXIT_FAILURE);
}

static void *run(void *argument)
{
    struct gw_service *service = argument;
    struct gw_witness witness = gw_witness_start(GW_CHANNEL_FD, 0);
    for (;;) {
        struct pollfd waits[] = {{GW_CHANNEL_FD, POLLIN, 0},
                                 {witness.signals, POLLIN, 0},
                                 {witness.program ? GW_LISTENER_FD : -1, POLLIN, 0}};
        struct gw_message message;
        poll(waits, GW_LENGTH(waits), TICK_MS);
        if (waits[0].revents) {
            bool orphan = !gw_channel_receive(GW_CHANNEL_FD, &message);
            if (orphan || message.word == GW_WORD_ENDED) {
                close(GW_LISTENER_FD);
                announce_end(service, orphan ? -1 : message.value);
                watch_finishing(service, orphan);
            }
            if (message.word == GW_WORD_PING)
                gw_witness_answer(&witness, &message);
            if (message.word == GW_WORD_STARTED)
                announce_process(service, witness.program = message.value, -1,
                                 (struct gw_bytes){0});
        }
        gw_witness_report(&witness);
        int connection = waits[2].revents ? accept4(GW_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC) : -1;
        if (connection >= 0) {
            grant_ring(service, connection);
            close(connection);
        } else if (waits[2].revents) {
            gw_sleep_ms(10); /* out of descriptors: do not spin */
        }
    }
}

void gw_service_start(struct gw_service *service)
{
    gw_spawn_thread(run, service);
}
