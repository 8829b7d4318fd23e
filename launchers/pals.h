/* pals.h - the file in which Cray's PALS describes an application to its ranks */
#ifndef GW_PALS_H
#define GW_PALS_H

#include <stdint.h>

/* The number of ranks, from the file that PALS_APINFO names; 0 if that can't be told. */
int32_t gw_pals_size(void);

#endif
