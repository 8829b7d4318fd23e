/* tool.c - a user's own Kokkos tool, which prints what it is told */
#include <stdint.h>
#include <stdio.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void kokkosp_init_library(int sequence, uint64_t version, uint32_t count, void *devices)
{
    puts("tool starts");
}

void kokkosp_finalize_library(void)
{
    puts("tool ends");
}

void kokkosp_push_profile_region(const char *name)
{
    printf("tool saw %s\n", name);
}

void kokkosp_begin_parallel_for(const char *label, uint32_t device, uint64_t *id)
{
    static uint64_t last = 100;
    printf("tool saw %s\n", label);
    *id = ++last;
}

void kokkosp_end_parallel_for(uint64_t id)
{
    printf("tool saw the end of %d\n", (int)id);
}

void kokkosp_create_profile_section(const char *name, uint32_t *id)
{
    *id = 77;
}

void kokkosp_start_profile_section(uint32_t id)
{
    printf("tool saw section %d\n", (int)id);
}
