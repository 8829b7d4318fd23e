/* admission.c - whether the launch that owns a directory can still gain ranks */
#include "journal/admission.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal/folder.h"
#include "util/hash.h"

#define CLOSED_FILE "%s/" GW_JOURNAL_FOLDER "/closed"
#define CLOSING_FILE "%s/" GW_JOURNAL_FOLDER "/closing"

enum {
    VACANT_S = 600, /* after which even ranks that all ended well have no more company coming */
    SILENT_S = 90,  /* a journal grows all the time, but NFS may hide that for a minute */
    MOST_ASKED = 16,
};

/* In clock ticks since the boot; 0 if the process has ended. */
static uint64_t start_of(pid_t pid)
{
    enum { STATE_FIELD = 3, START_FIELD = 22 };
    char status[1024];
    gw_read_text(GW_PATH("/proc/%d/stat", pid), status, sizeof status);
    const char *field = strrchr(status, ')');
    if (!field || strlen(field) < 3 || strchr("ZX", field[2]))
        return 0;
    for (int number = STATE_FIELD; field && number <= START_FIELD; number++)
        field = strchr(field + 1, ' ');
    return field ? strtoull(field, NULL, 10) : 0;
}

struct gw_presence gw_own_presence(void)
{
    /* A time namespace shifts the start times that its processes read. */
    struct stat namespace;
    uint64_t start = start_of(getpid());
    if (!start || stat("/proc/self/ns/pid", &namespace))
        return (struct gw_presence){0};
    return (struct gw_presence){gw_hash_word(gw_clock_domain(GW_CLOCK_RAW), namespace.st_ino),
                                getpid(), start};
}

/* By the file server's clock, from which a node's may be far. Opening gets past NFS's cache. */
static bool unchanged_for(const char *directory, const char *path, int seconds)
{
    struct stat file, now;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool known = fd >= 0 && !fstat(fd, &file);
    if (fd >= 0)
        close(fd);
    const char *clock = GW_PATH(GW_LAUNCH_FILE, directory);
    if (!known || utimensat(AT_FDCWD, clock, NULL, 0) || stat(clock, &now))
        return false;
    return now.st_mtim.tv_sec - file.st_mtim.tv_sec -
               (now.st_mtim.tv_nsec < file.st_mtim.tv_nsec) >=
           seconds;
}

/* Whether the rank's recorder has gone without leaving the list of active ranks. */
static bool was_killed(const char *directory, int32_t rank)
{
    struct gw_presence other;
    const char *entry = GW_PATH(GW_ACTIVE_FOLDER "/%d", directory, rank);
    if (gw_read_file(entry, &other, sizeof other) != sizeof other)
        return false;
    bool gone =
        other.place && other.place == gw_own_presence().place
            ? start_of(other.pid) != other.start
            : unchanged_for(directory, GW_RANK_PATH(directory, rank, GW_JOURNAL_SUFFIX), SILENT_S);
    return gone && gw_exists(entry); /* it may have left meanwhile */
}

static bool is_over(const char *directory)
{
    DIR *active =
        gw_folder_has_active(directory) ? opendir(GW_PATH(GW_ACTIVE_FOLDER, directory)) : NULL;
    if (!active)
        return unchanged_for(directory, GW_PATH("%s/" GW_JOURNAL_FOLDER, directory),
                             gw_exists(GW_PATH(CLOSING_FILE, directory)) ? GW_LATECOMER_S
                                                                         : VACANT_S);
    int asked = 0, killed = 0;
    for (struct dirent *entry; killed == asked && asked < MOST_ASKED && (entry = readdir(active));)
        if (isdigit((unsigned char)*entry->d_name)) {
            asked++;
            killed += was_killed(directory, strtol(entry->d_name, NULL, 10));
        }
    closedir(active);
    return asked && killed == asked;
}

bool gw_admits(const char *directory, int32_t rank)
{
    if (gw_exists(GW_PATH(CLOSED_FILE, directory)))
        return false;
    /* A rank that comes again after a failure is the sign of a new launch. After a success it may
     * be the next command of a script, whose other ranks have yet to run the first. */
    bool again = gw_exists(GW_RANK_PATH(directory, rank, GW_JOURNAL_SUFFIX));
    bool over = again ? was_killed(directory, rank) || (!gw_folder_has_active(directory) &&
                                                        gw_exists(GW_PATH(CLOSING_FILE, directory)))
                      : is_over(directory);
    if (over)
        gw_admission_close(directory); /* other nodes may not be able to tell */
    return !again && !over;
}

void gw_admission_close(const char *directory)
{
    gw_write_file(GW_PATH(CLOSED_FILE, directory), "", 0);
}

void gw_admission_shorten(const char *directory)
{
    gw_write_file(GW_PATH(CLOSING_FILE, directory), "", 0);
}
