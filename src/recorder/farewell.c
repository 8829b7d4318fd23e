/* farewell.c - the line that tells a job that fails, or is stopped, where its records are */
#include "recorder/farewell.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "util/text.h"

/* The caller owns the result. */
static char *place_of(const char *held)
{
    char place[PATH_MAX];
    ssize_t length = readlink(held, place, sizeof place);
    return gw_format("%.*s", (int)GW_MAX(length, 0), place);
}

static char *sentence(const struct gw_farewell *f, const char *event, const char *directory)
{
    char *quoted = gw_text_quoted(directory), *shown = gw_text_valid(quoted, true);
    char *text =
        gw_format("rank %d %s; what was recorded is in %s; %s%s", f->rank, event, shown,
                  f->has_own_directory ? "run 'gpuwrap merge' on all ranks' directories at once"
                                       : "if that has no results in a moment, run: gpuwrap merge ",
                  f->has_own_directory ? "" : shown);
    GW_FREE_ALL(quoted, shown);
    return text;
}

struct gw_farewell gw_farewell_prepare(const struct gw_home *home, struct gw_hub *hub)
{
    struct gw_farewell f = {hub,
                            home->launch->rank,
                            home->launch->size == 1,
                            gw_home_is_own(home),
                            home->launch->key,
                            gw_format("%s", home->path),
                            gw_format("%s", home->held.text),
                            place_of(home->held.text)};
    char *text = sentence(&f, "aborts the job", f.directory);
    if (!f.is_alone && !home->site && gw_log_level > GW_LOG_FATAL)
        snprintf(hub->farewell, sizeof hub->farewell, "gpuwrap: %.*s\n",
                 (int)(sizeof hub->farewell - sizeof "gpuwrap: \n"), text);
    free(text);
    return f;
}

/* The name is held until this process ends. */
static bool is_first_on_node(uint64_t launch_key)
{
    struct sockaddr_un address;
    socklen_t length = gw_socket_address(
        &address, GW_PATH("gpuwrap-farewell-%u-%016" PRIx64, getuid(), launch_key));
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return fd < 0 || !bind(fd, (struct sockaddr *)&address, length) || errno != EADDRINUSE;
}

static void say(const struct gw_farewell *f, const char *event)
{
    bool said = atomic_exchange(&f->hub->said_farewell, 1);
    if (!is_first_on_node(f->launch_key) || said)
        return;
    char *place = place_of(f->held);
    bool has_moved = strcmp(place, f->place);
    char *text = has_moved && !fnmatch("* (deleted)", place, 0)
                     ? gw_format("rank %d %s; %s was deleted, so look for the results beside it",
                                 f->rank, event, f->directory)
                     : sentence(f, event, has_moved ? place : f->directory);
    gw_warn("%s", text);
    GW_FREE_ALL(place, text);
}

void gw_farewell_to_stop(const struct gw_farewell *f)
{
    say(f, "is told to stop");
}

/* Nothing ends a lone rank for having failed, so its summary is its line. */
void gw_farewell_if_failed(const struct gw_farewell *f, int status, pid_t program)
{
    if (status < 0)
        say(f, "was killed, together with gpuwrap");
    else if (!f->is_alone && (status || (program && f->hub->in_mpi == program)))
        say(f, "has failed");
}
