/* site.h - a user's own folder within a site's */
#ifndef GW_SITE_H
#define GW_SITE_H

/* Makes SITE/USER if need be, and keeps all that this process creates from other users. Returns
 * that path, or NULL with errno set if anybody else could read or replace what is in it. */
const char *gw_site_enter(const char *site);

#endif
