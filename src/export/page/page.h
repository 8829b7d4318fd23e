/* page.h - the viewer's page. share/viewer/data.js says what it is given. */
#ifndef GW_PAGE_H
#define GW_PAGE_H

#include "export/output.h"
#include "export/walk.h"

/* Writes STEM.html. It holds about `detail` slices, messages and counter values singly; a window
 * that has more is reduced to bins. */
void gw_write_page(struct gw_source *source, struct gw_outputs *outputs, uint64_t detail);

#endif
