/* admission.h - whether the launch that owns a directory can still gain ranks
 *
 * A launcher may give two launches one id. If the first lacks some ranks, the second's must not
 * take their places; yet a late rank of the first must. So a launch that is over admits nobody. */
#ifndef GW_ADMISSION_H
#define GW_ADMISSION_H

#include <stdbool.h>
#include <stdint.h>

/* How long the first ranks to end wait for others to start. */
enum { GW_LATECOMER_S = 3 };

/* What a recorder's entry in the list of active ranks holds. */
struct gw_presence {
    uint64_t place; /* equal where process ids mean the same */
    uint64_t pid, start;
};
struct gw_presence gw_own_presence(void);

/* For a rank whose launch key is the directory's. False too if that rank has been there already. */
bool gw_admits(const char *directory, int32_t rank);

/* No rank may join from now on. */
void gw_admission_close(const char *directory);

/* No rank may join once all have been gone for GW_LATECOMER_S. */
void gw_admission_shorten(const char *directory);

#endif
