/* names.c - usage: names FILE. Pushes and pops the nth of the file's NUL-ended names n times.
 * Or: names -n COUNT. Does so once for each of COUNT names of its own. */
#include <gpuwrap/roctx.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    if (count == 3 && !strcmp(arguments[1], "-n")) {
        for (long i = strtol(arguments[2], NULL, 10); i > 0; i--) {
            char numbered[64];
            snprintf(numbered, sizeof numbered, "operator, sequence = %ld", i);
            roctxRangePush(numbered);
            roctxRangePop();
        }
        return 0;
    }
    FILE *file = count > 1 ? fopen(arguments[1], "r") : NULL;
    if (!file)
        return 2;
    char *name = NULL;
    size_t room;
    for (int times = 1; getdelim(&name, &room, '\0', file) > 0; times++) {
        for (int i = 0; i < times; i++) {
            roctxRangePush(name);
            usleep(100);
            roctxRangePop();
        }
    }
    free(name);
    return fclose(file);
}
