/* ledger.h - putting results where the user's own files may be
 *
 * A hidden file in each directory lists the size and hash of every result written there. So a
 * result is still known in a copy of the directory, and is the user's once it has been changed. If
 * a result's name is taken, it gets the first free one of STEM-2SUFFIX, STEM-3SUFFIX and so on. */
#ifndef GW_LEDGER_H
#define GW_LEDGER_H

#include "util/error.h"
#include "util/file.h"

struct gw_result {
    const char *directory, *stem, *suffix;
    const char *variant; /* results of one name replace each other only if this is equal; or NULL */
};

/* Numbers count from 1, which is the plain name. */
const char *gw_result_path(struct gw_path *path, const struct gw_result *result, int number);
#define GW_RESULT_PATH(...) gw_result_path(&(struct gw_path){{0}}, __VA_ARGS__)

/* Moves the file `from` into place, and removes earlier editions. Returns its number, or 0 if
 * it can't write. */
int gw_result_publish(const struct gw_result *result, const char *from, struct gw_error *error);

/* Tells the user, if the number is not 1. */
void gw_result_explain(const struct gw_result *result, int number);

/* Removes every edition that is still as it was written. */
void gw_result_withdraw(const struct gw_result *result);

/* ---- For results of several files ---- */

/* Notes that the content of `from` is that edition. On failure, returns false with errno set. */
bool gw_result_record(const struct gw_result *result, int number, const char *from);
bool gw_result_is_ours(const struct gw_result *result, int number);
void gw_result_remove(const struct gw_result *result, int number); /* if it is ours */

/* The highest number that was ever recorded, or 0; and the one that a new edition would get. */
int gw_result_last_number(const struct gw_result *result);
int gw_result_next_number(const struct gw_result *result);

/* For a directory whose results have all been withdrawn. */
void gw_ledger_remove(const char *directory);

/* Whether the file is any result of the directory's. */
bool gw_ledger_lists(const char *directory, const char *path);

#endif
