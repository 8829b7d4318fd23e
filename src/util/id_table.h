/* id_table.h - numbers by id, for ids that come in dense stretches
 *
 * It takes an eighth of a struct gw_map's memory, and needs no hashing. */
#ifndef GW_ID_TABLE_H
#define GW_ID_TABLE_H

#include "util/map.h"

enum { GW_IDS_PER_PAGE = 256 };

/* Zeroed means empty. A page holds each number plus one, so that a new one is all GW_NONE. */
typedef GW_VEC(uint32_t *) gw_id_table;

/* GW_NONE if the id is absent. */
static inline uint32_t gw_id_table_get(const gw_id_table *table, uint32_t id)
{
    const uint32_t *page =
        id / GW_IDS_PER_PAGE < table->count ? table->at[id / GW_IDS_PER_PAGE] : NULL;
    return page ? page[id % GW_IDS_PER_PAGE] - 1 : GW_NONE;
}

static inline void gw_id_table_set(gw_id_table *table, uint32_t id, uint32_t number)
{
    size_t page = id / GW_IDS_PER_PAGE;
    GW_REACH(*table, page);
    if (!table->at[page])
        table->at[page] = gw_zalloc(GW_IDS_PER_PAGE, sizeof number);
    table->at[page][id % GW_IDS_PER_PAGE] = number + 1;
}

static inline void gw_id_table_free(gw_id_table *table)
{
    GW_EACH (page, *table)
        free(*page);
    free(table->at);
}

#endif
