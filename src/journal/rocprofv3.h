/* rocprofv3.h - what those who start rocprofv3, run beside it and read its files agree on */
#ifndef GW_ROCPROFV3_H
#define GW_ROCPROFV3_H

/* In the output directory: a chosen rank's folder, and in that the counters that were asked for.
 * rocprofv3's files start with their process's pid. */
#define GW_ROCPROFV3_FOLDER "rocprofv3/rank-%d"
#define GW_ROCPROFV3_INPUT "counters.txt"

/* Set in a chosen rank. */
#define GW_ROCPROFV3_VARIABLE "GPUWRAP_PROBE_ROCPROFV3"

/* The program that rocprofv3 is given to run. Its one argument is a descriptor, from which it reads
 * words that each end in a NUL: the ignored signals as a mask; NAME=value to set and NAME to unset;
 * an empty word; the program's file; and its arguments. */
#define GW_RESUME_FILE "gpuwrap-resume"

#endif
