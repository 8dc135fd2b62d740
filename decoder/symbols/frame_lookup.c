#include "decoder/symbols/frame_lookup.h"

#include <inttypes.h>

char *script_function_name(const char *file, uint32_t line)
{
    g_autofree char *name = g_path_get_basename(file ? file : "?");
    return line ? g_strdup_printf("function <%s:%" PRIu32 ">", name, line) : g_strdup_printf("<%s>", name);
}

static char *made_up_name(const struct location *location)
{
    switch (location->kind) {
    case LOCATION_INTERNAL:
        return g_strdup("(internal)");
    case LOCATION_TRACE:
        return g_strdup_printf("(trace %" PRIu32 ")", location->trace);
    case LOCATION_SCRIPT:
        return script_function_name(location->file, location->function_line);
    default:
        return location->address ? g_strdup_printf("0x%" PRIx64, location->address) : g_strdup("(unknown)");
    }
}

/* What the recording itself says: all there is for scripts and for foreign files. */
static struct frame recorded_frame(const struct location *location, struct names *names)
{
    struct frame frame = {
        .file = names_intern(names, location->file),
        .module = location->module ? names_intern(names, location->module->path) : NULL,
        .address = location->address,
        .line = location->line,
        .column = location->column,
        .function_line = location->function_line,
        .trace = location->trace,
        .kind = location->kind,
        .is_named = location->function && *location->function,
    };
    if (frame.is_named) {
        frame.function = names_intern(names, location->function);
        if (location->kind == LOCATION_NATIVE && name_is_mangled(frame.function))
            frame.function = names_demangle(names, frame.function);
    }
    return frame;
}

static void describe_function(struct frame *frame, const struct source_function *function,
                              struct names *names)
{
    frame->function_line = function->line;
    frame->result = function->signature.result;
    frame->parameters = function->signature.parameters;
    if (frame->is_inlined || !frame->is_named) {
        frame->is_named = function->name != NULL;
        frame->function =
            function->name ? names_demangle(names, function->name) : names_intern(names, "(inlined)");
    }
}

static void set_position(struct frame *frame, const char *file, uint32_t line, uint32_t column)
{
    frame->file = file;
    frame->line = file ? line : 0;
    frame->column = frame->line ? column : 0;
}

static void name_outermost(struct frame *frame, const struct location *location,
                           struct module_symbols *module, struct names *names)
{
    if (frame->is_named)
        return;
    if (!module) {
        frame->function = names_take(names, made_up_name(location));
        return;
    }
    frame->function = module_symbols_offset_name(module, location->address);
    const GArray *starts = module_symbols_function_starts(module);
    size_t count = addresses_up_to(starts, location_code_address(location));
    frame->function_address = count ? g_array_index(starts, uint64_t, count - 1) : 0;
}

/* Appends the inlined frames, and leaves `outer` with the position in the function that holds them. */
static void add_inlined_frames(GArray *frames, struct frame *outer, const struct unit *unit, uint64_t address,
                               struct names *names)
{
    const struct line_row *row = unit_row(unit, address);
    if (row)
        set_position(outer, row->file, row->line, row->column);
    const struct scope *scope = unit_innermost_scope(unit, address);
    for (; scope && scope->parent != NO_INDEX; scope = unit_parent_scope(unit, scope)) {
        if (unit_is_rejoined_part(unit, scope))
            continue;
        struct frame inlined = *outer;
        inlined.is_inlined = true;
        describe_function(&inlined, scope->function, names);
        g_array_append_val(frames, inlined);
        set_position(outer, scope->call_file, scope->call_line, scope->call_column);
    }
    if (scope)
        describe_function(outer, scope->function, names);
}

static void find_definition(struct frame *frame, const struct unit *unit, uint64_t address,
                            struct names *names)
{
    const struct scope *scope = unit_outermost_scope(unit, unit_innermost_scope(unit, address));
    const struct line_row *row = unit_row(unit, address);
    if (scope)
        describe_function(frame, scope->function, names);
    if (scope && scope->function->file)
        set_position(frame, scope->function->file, scope->function->line, 0);
    else if (row)
        set_position(frame, row->file, row->line, 0);
}

static void add_part_suffix(struct frame *frame, const struct module_symbols *module, uint64_t address)
{
    const char *symbol = symbol_table_find(module->table, address);
    g_autofree char *suffix = symbol ? name_part_suffix(symbol) : NULL;
    if (suffix)
        frame->function = names_take(module->names, g_strconcat(frame->function, suffix, NULL));
}

struct frames frames_resolve(const struct location *location, enum symbols_detail detail,
                             struct module_symbols *module, const struct unit *unit, struct names *names)
{
    GArray *frames = g_array_sized_new(FALSE, FALSE, sizeof(struct frame), 1);
    uint64_t address = location_code_address(location);
    struct frame outer = recorded_frame(location, names);
    const char *name = module ? module_symbols_name(module, address) : NULL;
    if (name) {
        outer.function = name;
        outer.is_named = true;
    }

    if (unit && detail == SYMBOLS_FRAMES)
        add_inlined_frames(frames, &outer, unit, address, names);
    else if (unit)
        find_definition(&outer, unit, address, names);
    else if (detail != SYMBOLS_FRAMES && location->function_line)
        set_position(&outer, outer.file, location->function_line, 0);
    if (name && detail != SYMBOLS_FRAMES)
        add_part_suffix(&outer, module, address);
    name_outermost(&outer, location, module, names);

    g_array_append_val(frames, outer);
    size_t count = frames->len;
    return (struct frames){g_renew(struct frame, g_array_free(frames, FALSE), count), count};
}
