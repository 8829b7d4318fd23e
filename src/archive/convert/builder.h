/* builder.h - a part while it is being made: its files, and those tables that hold each thing once
 *
 * Stages append to the other tables themselves. Text and definitions are the part's indices. */
#ifndef GW_BUILDER_H
#define GW_BUILDER_H

#include "archive/spool.h"
#include "journal/reader.h"
#include "util/file.h"

struct gw_builder;

/* Fills `part`, which must be zeroed, and `folder`, which must be new. All that writes there puts
 * its failure in `error`. */
struct gw_builder *gw_builder_create(struct gw_part *part, const char *folder,
                                     struct gw_error *error);

/* Saves the part, or after any failure removes the folder. Frees the builder, but not the part. */
bool gw_builder_finish(struct gw_builder *b);

struct gw_part *gw_builder_part(const struct gw_builder *b);
struct gw_error *gw_builder_error(const struct gw_builder *b);

/* Says which process the following notes are about. At first it is GW_NONE: the whole journal. */
void gw_builder_notes_are_of(struct gw_builder *b, uint32_t process);

/* Adds to a note for the summary. `since` may be GW_NO_TIME. */
void gw_builder_note(struct gw_builder *b, int64_t since, struct gw_note note);
#define GW_PART_NOTE(builder, name, ...)                                                           \
    gw_builder_note(builder, GW_NO_TIME, (struct gw_note){.code = GW_NOTE_##name, __VA_ARGS__})

/* The same, for a hole in a process's record. The note counts the records that it lacks. */
void gw_builder_loss(struct gw_builder *b, uint32_t process, int64_t since, struct gw_note note);

/* For a cursor at its ring's end: notes a loss unless it has read all that the probe wrote. */
void gw_builder_check_count(struct gw_builder *b, uint32_t process, const struct gw_cursor *cursor);

uint32_t gw_builder_region(struct gw_builder *b, uint32_t name, enum gw_api api, enum gw_class cls);

/* A marker's region. Beyond the limits in part.h, it is one named GW_FURTHER_NAMES. */
uint32_t gw_builder_marker(struct gw_builder *b, struct gw_bytes name, enum gw_api api,
                           enum gw_class cls);

uint32_t gw_builder_call_site(struct gw_builder *b, struct gw_part_context place);

/* GW_NONE if there are too many. */
uint32_t gw_builder_counter(struct gw_builder *b, struct gw_rec_counter counter);

/* A device's vendor. For GW_NONE, which is the host, it is that of the latest device. */
enum gw_api gw_builder_vendor(const struct gw_builder *b, uint32_t device);

/* Gives a kernel its region, unless it has one. */
void gw_builder_run_kernel(struct gw_builder *b, uint32_t kernel, uint32_t device);

/* These two add to the row that is there, if any. Totals must come process by process. */
void gw_builder_pc_samples(struct gw_builder *b, uint32_t process,
                           struct gw_rec_pc_samples samples);
void gw_builder_totals(struct gw_builder *b, struct gw_part_profile totals);

/* Returns how many items of that size the file had before. */
uint64_t gw_builder_append(struct gw_builder *b, enum gw_part_file file, const void *items,
                           size_t size, size_t count);

/* A descriptor from which all that has been appended can be read. It stays the builder's. */
int gw_builder_read_back(struct gw_builder *b, enum gw_part_file file);

/* Adds a row to the last of the part's `series`. */
void gw_builder_series_row(struct gw_builder *b, int64_t time, const double *values);

/* Which location has a thread's calls. The second gives GW_NONE if it has made none. */
void gw_builder_seat(struct gw_builder *b, uint32_t tid, uint32_t location);
uint32_t gw_builder_location_of(const struct gw_builder *b, uint32_t tid);

/* The path for a file whose name is removed once it is open. */
const char *gw_builder_scratch(const struct gw_builder *b, struct gw_path *path);

/* The caller owns these two. */
char *gw_builder_events_path(const struct gw_builder *b, uint32_t location);
struct gw_spool *gw_builder_spool(const struct gw_builder *b);

#endif
