/* acme.h - the interface for tools of Acme's made-up runtime
 *
 * The runtime opens the library that ACME_TOOL names, and calls its acme_tool(). */
#ifndef ACME_H
#define ACME_H

#include <stdint.h>

/* No name here tells what its function does, so nothing can be guessed from it. */
enum acme_function { ACME_GO, ACME_BRING, ACME_REST };

struct acme_work {
    const char *kernel;  /* NULL for a copy to the device */
    uint64_t bytes;      /* of a copy */
    uint64_t start, end; /* CLOCK_BOOTTIME nanoseconds */
    void *tool_data;
};

struct acme_tool {
    void (*enter)(enum acme_function function, const void *caller);
    void (*leave)(void);
    void (*submitted)(struct acme_work *work);
    void (*ended)(const struct acme_work *work);
};

const struct acme_tool *acme_tool(void);

#endif
