#include "decoder/report/heap/heap_position.h"

#include "decoder/analysis/heap/heap_frames.h"
#include "decoder/base/text.h"
#include "decoder/report/source_text.h"

/* From the current directory if it lies there; else its last two parts. */
static const char *short_path(const char *path)
{
    const char *relative = source_short_path(path);
    if (relative != path)
        return relative;
    const char *name = text_base_name(path);
    const char *slash = name > path ? memrchr(path, '/', (size_t)(name - path) - 1) : NULL;
    return slash && slash > path ? slash + 1 : path;
}

char *heap_position_text(const struct frame *frame)
{
    if (frame->file && frame->kind == LOCATION_TRACE && frame->function[0] != '(')
        return g_strdup_printf("%s:%u (trace %u)", short_path(frame->file), frame->line, frame->trace);
    if (frame->file && frame->line)
        return g_strdup_printf("%s:%u", short_path(frame->file), frame->line);
    if (frame->file)
        return g_strdup(short_path(frame->file));
    return g_strdup(frame->module && frame->is_named ? text_base_name(frame->module) : "");
}

char *heap_position_with_function(struct symbols *symbols, const struct frame *frame)
{
    g_autofree char *position = heap_position_text(frame);
    const char *function = symbols_short_name(symbols, frame->function);
    if (frame->file)
        return g_strdup_printf("%s in %s", position, function);
    return position[0] ? g_strdup_printf("%s in %s", function, position) : g_strdup(function);
}
