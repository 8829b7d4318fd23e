/* log.h - messages on stderr, and ending the process with one
 *
 * For gpuwrap's own processes only: code that runs in the program must never end it. */
#ifndef GW_LOG_H
#define GW_LOG_H

#include <stdbool.h>

#define GW_PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

enum { GW_EXIT_FAILURE = 1, GW_EXIT_USAGE = 2, GW_EXIT_CANNOT_RUN = 126, GW_EXIT_NOT_FOUND = 127 };

/* --log-level. Below a warning's level there is no advice and no summary, and below an error's
 * gw_warn() is silent too. */
enum gw_log_level { GW_LOG_FATAL, GW_LOG_ERROR, GW_LOG_WARNING, GW_LOG_INFO, GW_LOG_TRACE };
extern enum gw_log_level gw_log_level;
void gw_log_set_level(const char *name);

/* Each prints one line in one write, so that the lines of many ranks do not mix. */
void gw_warn(const char *format, ...) GW_PRINTF(1);

/* For --log-level info: a line for each stage. For trace: one for each rank, file or decision. */
#define gw_info(...) (gw_log_level >= GW_LOG_INFO ? gw_log(__VA_ARGS__) : (void)0)
#define gw_debug(...) (gw_log_level >= GW_LOG_TRACE ? gw_log(__VA_ARGS__) : (void)0)

/* Starts the line with the time of day, the host and the process. */
void gw_log(const char *format, ...) GW_PRINTF(1);

/* For a process that the user has not asked for: gw_die() then prints nothing. */
extern bool gw_dies_in_silence;

_Noreturn void gw_die(const char *format, ...) GW_PRINTF(1);
_Noreturn void gw_usage_error(const char *format, ...) GW_PRINTF(1);

/* Ends the process after a usage error that has been told. Before that it calls `rescue`, if set.
 */
_Noreturn void gw_end_for_usage(void);
void gw_on_usage_error(void (*rescue)(void));

/* What gw_die() appends to its message, or NULL. The string must outlive its use. */
void gw_on_death(const char *remedy);

#endif
