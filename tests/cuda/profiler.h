/* profiler.h - a program that profiles itself through CUPTI, on a GPU or on the stand-in */
#ifndef PROFILER_H
#define PROFILER_H

#ifdef __cplusplus
extern "C" {
#endif

/* Works in steps of size 1, 3, 5 and 9 unobserved, and prints what it saw of those of size 2 and 4.
 * `way` has any of the words that profiler.c lists. Returns the exit status. */
int profile(const char *way);

/* The program defines these. A step is a kernel of `size` blocks and a copy of as many bytes to the
 * GPU; the steps are awaited. The other kernel has 8 blocks, and outlasts the profile. */
void work(int size, int steps);
void start_endless_kernel(void);

#ifdef __cplusplus
}
#endif
#endif
