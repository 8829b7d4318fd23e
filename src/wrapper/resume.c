/* resume.c - gpuwrap-resume: what rocprofv3 runs in place of the program
 *
 * So rocprofv3 never parses or stores the user's command line, and the program does not inherit the
 * signal settings and locale that rocprofv3's Python made. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/vec.h"

static char *next(char *word)
{
    return word + strlen(word) + 1;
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
    execvp(program, arguments.at);
    gw_warn("%s: %m", program);
    _exit(GW_EXIT_CANNOT_RUN);
}
