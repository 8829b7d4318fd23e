/* install.h - where this installation's files are, wherever it has been moved */
#ifndef GW_INSTALL_H
#define GW_INSTALL_H

#define GW_RECORDER_FILE "gpuwrap-recorder"

/* The running gpuwrap. */
const char *gw_install_self(void);

/* The folder of the probe, the plugins and the recorder. */
const char *gw_install_private(void);

#endif
