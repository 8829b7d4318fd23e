/* tool.c - an OMPT tool that counts parallel regions */
#include <stdio.h>

enum { PARALLEL_BEGIN = 3 };

static _Atomic int regions;

static void on_parallel_begin(void)
{
    regions++;
}

static int initialize(void *(*look_up)(const char *name))
{
    ((int (*)(int, void (*)(void)))look_up("ompt_set_callback"))(PARALLEL_BEGIN, on_parallel_begin);
    return 1;
}

static void finalize(void)
{
    printf("the tool saw %d regions\n", regions);
}

void *ompt_start_tool(void);
void *ompt_start_tool(void)
{
    static void *result[] = {initialize, finalize, NULL};
    return result;
}
