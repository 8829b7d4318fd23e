/* readings.h - values that a process reports over time: its counters, and its GPU memory */
#ifndef GW_READINGS_H
#define GW_READINGS_H

#include "archive/convert/stage.h"

struct gw_readings *gw_readings_create(const struct gw_stage_setup *setup);

/* A thread's counter is written on that thread, and a device's on a location of its own. */
void gw_readings_counter(struct gw_readings *r, const struct gw_taken *taken);

/* An allocation or its end. Each device gets a location for the bytes in use. */
void gw_readings_memory(struct gw_readings *r, const struct gw_taken *taken);

/* Both are needed, in this order. They are two so that other locations can come between. */
void gw_readings_write_memory(struct gw_readings *r);
void gw_readings_finish(struct gw_readings *r);

#endif
