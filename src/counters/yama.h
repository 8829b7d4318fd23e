/* yama.h - whether the kernel's Yama lets one process of a user read another */
#ifndef GW_COUNTERS_YAMA_H
#define GW_COUNTERS_YAMA_H

#include <unistd.h>

#include "util/file.h"

enum gw_yama {
    GW_YAMA_ALLOWS,
    GW_YAMA_BY_LEAVE, /* of the one that is read: PR_SET_PTRACER */
    GW_YAMA_FORBIDS
};

static inline enum gw_yama gw_yama(void)
{
    char scope[8] = "0";
    if (gw_read_text("/proc/sys/kernel/yama/ptrace_scope", scope, sizeof scope) <= 0 ||
        *scope == '0')
        return GW_YAMA_ALLOWS;
    return *scope == '1'                 ? GW_YAMA_BY_LEAVE
           : *scope == '2' && !geteuid() ? GW_YAMA_ALLOWS
                                         : GW_YAMA_FORBIDS;
}

#endif
