/* demangle.h - C++ names, through the C++ runtime's own demangler */
#ifndef GW_DEMANGLE_H
#define GW_DEMANGLE_H

#include <stdbool.h>
#include <string.h>

/* Its header is for C++ only. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

static inline bool gw_is_mangled(const char *name)
{
    return !strncmp(name, "_Z", 2);
}

/* NULL if the name is not mangled, or can't be read. The caller owns the result. */
static inline char *gw_demangle_with(__typeof__(__cxa_demangle) *demangle, const char *name)
{
    enum { LONGEST = 1024 }; /* the demangler's stack grows with its input */
    /* With -fgpu-rdc, Clang appends its file's hash to a kernel that has internal linkage. */
    const char *suffix = strstr(name, ".intern.");
    size_t length = suffix ? (size_t)(suffix - name) : strlen(name);
    if (!gw_is_mangled(name) || length > LONGEST)
        return NULL;
    char stem[LONGEST + 1];
    *stpncpy(stem, name, length) = 0;
    return demangle(stem, NULL, NULL, NULL);
}

static inline char *gw_demangle(const char *name)
{
    return gw_demangle_with(__cxa_demangle, name);
}

#endif
