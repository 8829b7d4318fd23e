/* search.c - going through a module's variables
 *
 * A program may have gigabytes of them, so only the pages in memory are read. Words are read one by
 * one, since a sanitizer would object to a memcpy across variables. */
#include <sys/mman.h>
#include <unistd.h>

#include "kokkos/callbacks.h"

typedef void *volatile word;

static uintptr_t saved_start, saved_size;
static void **saved;

/* Stops at the first page for which `visit` returns something, and returns that. */
static void **each_page(const struct gw_module *module,
                        void **(*visit)(word *page, word *page_end, word *end, void *data),
                        void *data)
{
    uintptr_t size = getpagesize();
    unsigned char in_memory[1024];
    for (const ElfW(Phdr) *p = module->segments; p < module->segments + module->segment_count;
         p++) {
        uintptr_t at = (module->base + p->p_vaddr) & -size;
        uintptr_t end = (module->base + p->p_vaddr + p->p_memsz + size - 1) & -size;
        for (size_t i = 0; p->p_type == PT_LOAD && p->p_flags & PF_W && at < end; i++, at += size) {
            size_t most = sizeof in_memory * size;
            if (i % sizeof in_memory == 0 &&
                mincore((void *)at, end - at < most ? end - at : most, in_memory))
                memset(in_memory, 1, sizeof in_memory);
            void **found = in_memory[i % sizeof in_memory] & 1
                               ? visit((word *)at, (word *)(at + size), (word *)end, data)
                               : NULL;
            if (found)
                return found;
        }
    }
    return NULL;
}

static void **saved_place(const volatile void *variable)
{
    return saved + ((uintptr_t)variable - saved_start) / sizeof *saved;
}

static void **save_page(word *page, word *page_end, word *end, void *unused)
{
    (void)end, (void)unused;
    for (word *at = page; at < page_end; at++)
        if (*at)
            *saved_place(at) = *at;
    return NULL;
}

bool gw_variables_save(const struct gw_module *module)
{
    uintptr_t page = getpagesize();
    saved_start = module->start & -page;
    saved_size = module->size + 2 * page;
    void *memory = mmap(NULL, saved_size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    saved = memory == MAP_FAILED ? NULL : memory;
    if (saved)
        each_page(module, save_page, NULL);
    return saved;
}

void *gw_variables_saved(void *const *variable)
{
    return *saved_place(variable);
}

void gw_variables_forget(void)
{
    if (saved)
        munmap(saved, saved_size);
    saved = NULL;
}

struct pattern {
    const void *first, *second;
    size_t words;
};

static void **search_page(word *page, word *page_end, word *end, void *data)
{
    const struct pattern *wanted = data;
    for (word *at = page; at < page_end && at + wanted->words < end; at++)
        if (*at == wanted->first && at[wanted->words] == wanted->second)
            return (void **)at;
    return NULL;
}

void **gw_variables_find(const struct gw_module *module, const void *first, size_t words,
                         const void *second)
{
    return each_page(module, search_page, &(struct pattern){first, second, words});
}
