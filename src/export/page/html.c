/* html.c - the one file. All that comes from the trace is in base64, so no name can be taken for
 * markup. */
#include <resolv.h>
#include <zlib.h>

#include "export/page/assets.h"
#include "export/page/parts.h"

static void put_base64(FILE *file, const void *data, size_t size)
{
    size_t room = size / 3 * 4 + 8;
    char *text = gw_zalloc(room, 1);
    if (b64_ntop(data, size, text, room) < 0)
        gw_die("the page would be too large; lower --detail");
    fputs(text, file);
    free(text);
}

static void put_packed(FILE *file, const char *id, const void *data, size_t size)
{
    uLongf packed_size = compressBound(size);
    Bytef *packed = gw_realloc(NULL, packed_size, 1);
    if (compress(packed, &packed_size, data, size) != Z_OK)
        gw_die("out of memory");
    fprintf(file, "<script type=\"text/plain\" id=\"%s\">", id);
    put_base64(file, packed, packed_size);
    fputs("</script>\n", file);
    free(packed);
}

static const char *asset(const char *name)
{
    const struct gw_asset *found = gw_assets;
    while (strcmp(found->name, name))
        found++;
    return (const char *)found->text;
}

/* An import map lets the modules stay as they are, with no bundler. */
static void put_modules(FILE *file)
{
    const char *separator = "";
    fputs("<script type=\"importmap\">{\"imports\":{", file);
    for (const struct gw_asset *module = gw_assets; module->name; module++) {
        if (strcmp(strrchr(module->name, '.'), ".js"))
            continue;
        fprintf(file, "%s\n\"viewer/%s\":\"data:text/javascript;base64,", separator, module->name);
        put_base64(file, module->text, strlen((const char *)module->text));
        putc('"', file);
        separator = ",";
    }
    fputs("}}</script>\n<script type=\"module\">import 'viewer/main.js';</script>\n", file);
}

void gw_page_write_html(FILE *file, const json_t *facts, const gw_buffer *bytes)
{
    char *text = json_dumps(facts, JSON_COMPACT);
    if (!text)
        gw_die("out of memory");
    const char *page = asset("page.html"), *body = strstr(page, "</head>");
    fprintf(file, "%.*s<style>\n%s</style>\n%s", (int)(body - page), page, asset("style.css"),
            body);
    put_packed(file, "packed-facts", text, strlen(text));
    put_packed(file, "packed-events", bytes->at, bytes->count);
    put_modules(file);
    fputs("</body>\n</html>\n", file);
    free(text);
}
