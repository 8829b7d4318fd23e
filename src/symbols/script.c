/* script.c - qualifying a Python function's name by its file, and by the definitions around it */
#include "symbols/script.h"

#include <sys/stat.h>

#include "util/file.h"
#include "util/vec.h"

enum { MOST_SOURCE_BYTES = 4 << 20 };
#define BLANKS " \t"

struct definition {
    const char *name; /* NULL if the line has none */
    int length;
    bool is_class;
};

static struct definition definition_in(const char *line)
{
    static const char *const keywords[] = {"class ", "def ", "async def "};
    line += strspn(line, BLANKS);
    for (size_t i = 0; i < GW_LENGTH(keywords); i++)
        if (!strncmp(line, keywords[i], strlen(keywords[i]))) {
            line += strlen(keywords[i]);
            return (struct definition){line, strcspn(line, "(: \r"), !i};
        }
    return (struct definition){0};
}

/* Takes `name`, which stays as it is unless the line, after any decorators, defines it. */
static char *qualify(char *name, char *const *lines, size_t count, size_t index)
{
    bool is_decorated = index < count && lines[index][strspn(lines[index], BLANKS)] == '@';
    while (is_decorated && index < count && !definition_in(lines[index]).name)
        index++;
    struct definition own = definition_in(index < count ? lines[index] : "");
    if (!own.name || (size_t)own.length != strlen(name) || strncmp(own.name, name, own.length) != 0)
        return name;
    for (size_t depth = strspn(lines[index], BLANKS); depth && index--;) {
        size_t indent = strspn(lines[index], BLANKS);
        if (indent >= depth || strchr("#)\r", lines[index][indent]))
            continue;
        depth = indent;
        struct definition outer = definition_in(lines[index]);
        if (!outer.name)
            continue;
        char *longer = gw_format("%.*s.%s%s", outer.length, outer.name,
                                 outer.is_class ? "" : "<locals>.", name);
        free(name);
        name = longer;
    }
    return name;
}

static char *qualify_by_source(char *name, const char *file, size_t first_line)
{
    struct stat is;
    if (*file != '/' || stat(file, &is) || !S_ISREG(is.st_mode) || is.st_size > MOST_SOURCE_BYTES)
        return name;
    char *source = gw_zalloc(is.st_size + 1, 1);
    gw_read_file(file, source, is.st_size);
    GW_VEC(char *) lines = {0};
    char *rest = source;
    do
        GW_PUSH(lines, strsep(&rest, "\n"));
    while (rest);
    name = qualify(name, lines.at, lines.count, first_line - 1);
    GW_FREE_ALL(source, lines.at);
    return name;
}

char *gw_python_name(const char *name, const char *file)
{
    const char *mark = strchrnul(name, GW_FIRST_LINE_MARK);
    int length = mark - name;
    const char *start = basename(file), *end = strrchr(start, '.');
    if (*name != '<' || *file == '<' || !end) {
        char *plain = gw_format("%.*s", length, name);
        return *mark ? qualify_by_source(plain, file, strtoul(mark + 1, NULL, 10)) : plain;
    }
    if (start > file && !strcmp(start, "__init__.py"))
        for (end = --start; start > file && start[-1] != '/';)
            start--;
    return gw_format("%.*s.%.*s", (int)(end - start), start, length, name);
}
