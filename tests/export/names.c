/* names.c - usage: names FILE. Pushes and pops the nth of the file's NUL-ended names n times. */
#include <gpuwrap/roctx.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int count, char **arguments)
{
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
