/* demangle.h - the C++ runtime's own demangler, whose header is for C++ only */
#ifndef GW_DEMANGLE_H
#define GW_DEMANGLE_H

#include <stddef.h>

char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

#endif
