/* drm.h - <linux/kfd_ioctl.h> includes <drm/drm.h>, which Debian installs under another name */
#include <libdrm/drm.h>
