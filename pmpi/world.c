/* world.c - MPI_Init, MPI_Finalize and sessions */
#include "pmpi/world.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "pmpi/abort.h"
#include "pmpi/comm.h"
#include "pmpi/request.h"
#include "util/hash.h"

static atomic_bool initialized; /* MPI_COMM_WORLD can be used */
static struct gw_wordmap sessions;
static pthread_mutex_t sessions_mutex = PTHREAD_MUTEX_INITIALIZER;

MPI_Group gw_world_group(void)
{
    MPI_Group group = MPI_GROUP_NULL;
    if (initialized) {
        gw_mpi.Comm_group(MPI_COMM_WORLD, &group);
        return group;
    }
    pthread_mutex_lock(&sessions_mutex);
    for (size_t i = 0; i < sessions.capacity && group == MPI_GROUP_NULL; i++)
        if (sessions.slots[i].key)
            gw_mpi.Group_from_session_pset((MPI_Comm)sessions.slots[i].key, "mpi://WORLD", &group);
    pthread_mutex_unlock(&sessions_mutex);
    return group;
}

/* The first phrase of the version text, which can go on for pages. */
static uint32_t library_name(void)
{
    static char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    gw_mpi.Get_library_version(text, &length);
    char *end = text;
    for (const char *at = text; *at && *at != '\n' && *at != ','; at++)
        if (!isblank((unsigned char)*at))
            *end++ = *at;
        else if (end > text && end[-1] != ' ')
            *end++ = ' ';
    return gw_blob(text, end - text);
}

/* Returns the length of what fitted. A NUL follows it. */
static size_t read_about(pid_t pid, const char *file, char *text, size_t size)
{
    snprintf(text, size, "/proc/%d/%s", pid, file);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    text[length = length < 0 ? 0 : length] = 0;
    return length;
}

/* Hydra names a job only in the arguments of its proxies, one of which is an ancestor. */
static uint64_t with_hydra_job(uint64_t key)
{
    char text[1024];
    for (pid_t pid = getpid(); pid > 1 && read_about(pid, "stat", text, sizeof text);) {
        if (!strstr(text, " (hydra_pmi_proxy) ")) {
            const char *after_name = strrchr(text, ')');
            pid = after_name ? atoi(after_name + strlen(") S")) : 0;
            continue;
        }
        const char *end = text + read_about(pid, "cmdline", text, sizeof text);
        for (const char *word = text, *next; (next = word + strlen(word) + 1) < end; word = next)
            if (!strcmp(word, "--control-port") || !strcmp(word, "--pgid"))
                key = gw_hash_text(key, next);
        break;
    }
    return key;
}

static uint64_t world_key(bool spawned)
{
    static const char *const names[] = {"PMIX_NAMESPACE", "I_MPI_HYDRA_UUID"};
    int saved = errno;
    uint64_t key = spawned;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *name = getenv(names[i]);
        key = name ? gw_hash_text(key, name) : key;
    }
    if (!gw_mpi.is_open_mpi && getenv("MPI_LOCALRANKID"))
        key = with_hydra_job(key);
    errno = saved;
    return key;
}

static void define_world(bool spawned)
{
    static atomic_bool defined;
    MPI_Group group = gw_world_group();
    if (group == MPI_GROUP_NULL)
        return;
    int rank = 0, size = 0;
    gw_mpi.Group_rank(group, &rank);
    gw_mpi.Group_size(group, &size);
    gw_mpi.Group_free(&group);
    if (!atomic_exchange(&defined, true))
        GW_DEFINE(WORLD, 0, .key = world_key(spawned), .rank = rank, .size = size,
                  .library = library_name(), .spawned = spawned);
}

GW_SLOW void gw_world_start(void)
{
    static atomic_bool started;
    int begun = 0, ended = 0, level = MPI_THREAD_MULTIPLE;
    if (started || gw_mpi.Initialized(&begun) || gw_mpi.Finalized(&ended) || !begun || ended ||
        atomic_exchange(&started, true))
        return;
    gw_mpi.Query_thread(&level);
    if (level == MPI_THREAD_MULTIPLE)
        gw_mpi.threaded = true;
    gw_mpi.running = initialized = true;
    MPI_Comm parent = MPI_COMM_NULL;
    gw_mpi.Comm_get_parent(&parent);
    define_world(parent != MPI_COMM_NULL);
    gw_comms_start(parent);
    gw_set_in_mpi(true);
    gw_abort_watch();
}

void gw_mpi_on_init(struct gw_mpi_call *call)
{
    if (!gw_forward(call, true))
        return;
    gw_world_start();
    gw_comms_record_predefined(call, GW_COLL_CREATE_HANDLE);
}

static void set_session(gw_handle session, bool open)
{
    pthread_mutex_lock(&sessions_mutex);
    if (session)
        gw_store(&sessions, session, open);
    gw_mpi.running = initialized || sessions.count;
    pthread_mutex_unlock(&sessions_mutex);
}

void gw_mpi_on_finalize(struct gw_mpi_call *call)
{
    gw_set_in_mpi(false);
    if (!gw_forward(call, true))
        return;
    gw_comms_record_predefined(call, GW_COLL_DESTROY_HANDLE);
    gw_requests_note_open();
    initialized = false;
    set_session(0, false);
}

void gw_mpi_on_session_init(struct gw_mpi_call *call)
{
    if (!gw_forward(call, false) || !gw_mpi.Group_from_session_pset)
        return;
    /* Whatever level each session has, different threads may use different sessions at once. */
    gw_mpi.threaded = gw_mpi.running = true;
    set_session(gw_handle_at(call, GW_ARG_made, GW_Session, 0), true);
    define_world(false);
}

void gw_mpi_on_session_finalize(struct gw_mpi_call *call)
{
    gw_handle session = gw_handle_at(call, GW_ARG_session, GW_Session, 0);
    pthread_mutex_lock(&sessions_mutex);
    bool was_open = gw_wordmap_get(&sessions, session);
    gw_store(&sessions, session, 0);
    pthread_mutex_unlock(&sessions_mutex);
    bool ended = gw_forward(call, false);
    set_session(was_open && !ended ? session : 0, true);
}
