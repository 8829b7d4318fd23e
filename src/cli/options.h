/* options.h - the command line, and the variables that stand in for it */
#ifndef GW_OPTIONS_H
#define GW_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "clock/ticks.h"

enum gw_command { GW_RECORD = 1, GW_MERGE = 2, GW_DOCTOR = 4 };

struct gw_options {
    const char *directory, *name, *clock_interface, *ranks, *rocm_root; /* NULL if not given */
    enum gw_clock_source clock;
    uint64_t buffer_size, max_size;
    double finish_timeout; /* seconds; negative if not given */
    bool keep_journals, self_test;
    uint32_t domains;
    char **operands; /* the program and its arguments, or the folders; ends with NULL */
};

/* `arguments` follow the command's own name. Ends the process on --help, --version or an error. */
struct gw_options gw_options_parse(enum gw_command command, char **arguments);

#endif
