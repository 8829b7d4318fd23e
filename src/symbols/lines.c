/* lines.c - functions and lines, from a file's symbols and debug information */
#include "symbols/lines.h"

#include <elfutils/libdwfl.h>

#include "util/vec.h"

struct function {
    uint64_t start, size;
    const char *name;
    int index; /* local names come first in a symbol table */
};

struct gw_lines {
    Dwfl *session;
    Dwfl_Module *file;
    GW_VEC(struct function) functions; /* by rising start */
    Dwarf_Die *unit;                   /* of the last address */
    Dwarf_Addr bias;
};

/* Of a function's names, the last serves: the one with the fewest leading underscores. */
static int compare_functions(const void *first, const void *second)
{
    const struct function *a = first, *b = second;
    if (a->start != b->start)
        return GW_COMPARE(a->start, b->start);
    size_t hidden_a = strspn(a->name, "_"), hidden_b = strspn(b->name, "_");
    return hidden_a != hidden_b ? GW_COMPARE(hidden_b, hidden_a) : GW_COMPARE(a->index, b->index);
}

/* The library's own search reads the whole table for each address, and samples have thousands. */
static void list_functions(struct gw_lines *lines)
{
    for (int i = 1, count = dwfl_module_getsymtab(lines->file); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name =
            dwfl_module_getsym_info(lines->file, i, &symbol, &start, NULL, NULL, NULL);
        if (name && symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
            GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
            GW_PUSH(lines->functions, {start, symbol.st_size, name, i});
    }
    GW_SORT(lines->functions, compare_functions);
}

static const char *find_function(const struct gw_lines *lines, uint64_t address)
{
    size_t low = 0;
    for (size_t high = lines->functions.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (lines->functions.at[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    /* In a stripped file, the nearest symbol may be another function's. */
    const struct function *nearest = low ? &lines->functions.at[low - 1] : NULL;
    return nearest && address - nearest->start < nearest->size ? nearest->name : NULL;
}

struct gw_lines *gw_lines_open(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_standard_find_debuginfo};
    /* Finishing a job must not wait for a debug information server. */
    unsetenv("DEBUGINFOD_URLS");
    struct gw_lines *lines = gw_zalloc(1, sizeof *lines);
    if ((lines->session = dwfl_begin(&callbacks))) {
        lines->file = dwfl_report_elf(lines->session, path, path, -1, 0, true);
        dwfl_report_end(lines->session, NULL, NULL);
    }
    if (!lines->file) {
        gw_lines_close(lines);
        return NULL;
    }
    list_functions(lines);
    return lines;
}

/* Clang writes no address index, so units are searched by their ranges. */
static Dwarf_Line *find_line(struct gw_lines *lines, uint64_t address)
{
    if (!lines->unit || dwarf_haspc(lines->unit, address - lines->bias) <= 0)
        for (lines->unit = NULL;
             (lines->unit = dwfl_module_nextcu(lines->file, lines->unit, &lines->bias));)
            if (dwarf_haspc(lines->unit, address - lines->bias) > 0)
                break;
    return lines->unit ? dwarf_getsrc_die(lines->unit, address - lines->bias) : NULL;
}

struct gw_line gw_lines_find(struct gw_lines *lines, uint64_t address)
{
    if (!lines)
        return (struct gw_line){0};
    struct gw_line place = {.function = find_function(lines, address)};
    Dwarf_Line *line = find_line(lines, address);
    if (line && !dwarf_lineno(line, &place.line))
        place.file = dwarf_linesrc(line, NULL, NULL);
    return place;
}

void gw_lines_close(struct gw_lines *lines)
{
    if (!lines)
        return;
    dwfl_end(lines->session);
    free(lines->functions.at);
    free(lines);
}
