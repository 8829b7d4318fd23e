/* resume.c - gpuwrap-resume: what rocprofv3 runs in place of the program
 *
 * So rocprofv3 never parses or stores the user's command line, and the program does not inherit the
 * signal settings and locale that rocprofv3's Python made. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record/rocprofv3.h"
#include "util/file.h"
#include "util/vec.h"

static char *next(char *word)
{
    return word + strlen(word) + 1;
}

/* So that gpuwrap can later tell these files from any that the program puts there. */
static void list_prepared_files(void)
{
    const char *setting = getenv(GW_ROCPROFV3_VARIABLE),
               *rank = setting ? strchr(setting, ' ') : NULL;
    if (!rank)
        return;
    char *directory;
    int number = strtol(rank, &directory, 10);
    const char *folder = GW_PATH("%s/" GW_ROCPROFV3_FOLDER, directory + !!*directory, number);
    glob_t found = gw_glob(folder, "*");
    GW_VEC(char) list = {0};
    struct stat file;
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!lstat(found.gl_pathv[i], &file)) {
            const char *entry =
                GW_PATH("%jd %s", (intmax_t)file.st_size, basename(found.gl_pathv[i]));
            GW_APPEND(list, entry, strlen(entry) + 1);
        }
    if (list.count)
        gw_write_file(GW_PATH("%s/" GW_ROCPROFV3_PREPARED, folder), list.at, list.count);
    free(list.at);
    globfree(&found);
}

int main(int argc, char **argv)
{
    int fd = argc == 2 ? strtol(argv[1], NULL, 10) : -1;
    struct stat file;
    char *word = fstat(fd, &file)
                     ? MAP_FAILED
                     : mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    if (word == MAP_FAILED)
        gw_usage_error("this program is started by gpuwrap; run that instead");
    close(fd);
    const char *end = word + file.st_size;

    unsigned long long ignored = strtoull(word, NULL, 10);
    for (int number = 1; number <= 64; number++)
        signal(number, ignored >> (number - 1) & 1 ? SIG_IGN : SIG_DFL);
    while (*(word = next(word)))
        strchr(word, '=') ? putenv(word) : unsetenv(word);
    char *program = word = next(word);
    GW_VEC(char *) arguments = {0};
    while ((word = next(word)) < end)
        GW_PUSH(arguments, word);
    GW_PUSH(arguments, NULL);
    list_prepared_files();
    execvp(program, arguments.at);
    gw_warn("%s: %m", program);
    _exit(GW_EXIT_CANNOT_RUN);
}
