/* untraced.c - the job's processes that had no way to record, and whether that is a loss */
#include "recorder/untraced.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "journal/notes.h"
#include "recorder/executable.h"
#include "util/file.h"

void gw_untraced_add(struct gw_untraced *untraced, int program)
{
    char path[PATH_MAX] = "";
    if (readlink(GW_PATH("/proc/self/fd/%d", program), path, sizeof path - 1) <= 0)
        return;
    for (size_t i = 0; i < untraced->count; i++)
        if (!strcmp(untraced->programs[i].path, path))
            return;
    int fd = untraced->count < GW_MOST_UNTRACED ? fcntl(program, F_DUPFD_CLOEXEC, 0) : -1;
    if (fd < 0)
        untraced->too_many = true;
    else
        untraced->programs[untraced->count++] =
            (struct gw_untraced_program){gw_format("%s", path), fd};
}

static bool may_have_run(int fd)
{
    struct stat file;
    return fstat(fd, &file) || (S_ISREG(file.st_mode) && file.st_mode & 0111);
}

/* Python's ctypes runs ldconfig with an environment of its own, and Ubuntu's is a script. */
static bool traces_nothing(const struct gw_untraced_program *program)
{
    return !strcmp(basename(program->path), "ldconfig") ||
           gw_executable_is_self_contained(GW_PATH("/proc/self/fd/%d", program->fd));
}

static void note(struct gw_block_writer *journal, enum gw_note_code code, const char *subject)
{
    gw_note_write(journal, &(struct gw_note){code, .subject = subject});
}

void gw_untraced_note(const struct gw_untraced *untraced, const char *unreached,
                      struct gw_block_writer *journal)
{
    for (size_t i = 0; i < untraced->count; i++) {
        const struct gw_untraced_program *program = &untraced->programs[i];
        if (may_have_run(program->fd) && !traces_nothing(program))
            note(journal, GW_NOTE_STARTED_WITHOUT_PROBE, basename(program->path));
    }
    if (untraced->too_many)
        note(journal, GW_NOTE_STARTED_WITHOUT_PROBE, "a further program");
    char name[NAME_MAX + 1] = "";
    if (readlink(unreached, name, sizeof name - 1) > 0)
        note(journal, GW_NOTE_PROCESS_UNREACHED, name);
}
