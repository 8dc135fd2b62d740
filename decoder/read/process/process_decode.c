#include "decoder/read/process/process_decode.h"

#include <inttypes.h>

#include "decoder/arch/processors.h"
#include "recorder/format/process_records.h"

struct thread_name {
    uint64_t ticks;
    const char *name;
};

static bool read_text(struct block_decoder *decoder, struct cursor *fields, const char **text)
{
    return interned_read_string(&decoder->image->recording->interned, fields, text);
}

static void *find(GHashTable *table, uint32_t number)
{
    return table ? g_hash_table_lookup(table, GUINT_TO_POINTER(number)) : NULL;
}

static void *find_or_add(GHashTable **table, uint64_t number, size_t size)
{
    if (!*table)
        *table = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    void *value = find(*table, (uint32_t)number);
    if (!value)
        g_hash_table_insert(*table, GUINT_TO_POINTER((uint32_t)number), value = g_malloc0(size));
    return value;
}

static void append(GArray **array, const void *element, unsigned size)
{
    if (!*array)
        *array = g_array_new(false, false, size);
    g_array_append_vals(*array, element, 1);
}

const char *process_thread_name(const struct process_facts *facts, uint32_t thread_number)
{
    const struct thread_name *known = find(facts->thread_names, thread_number);
    return known ? known->name : NULL;
}

struct launch *process_launch(const struct process_facts *facts, uint32_t number)
{
    return find(facts->launches, number);
}

static bool decode_command(struct block_decoder *decoder, struct cursor *fields, struct process_facts *facts)
{
    const char *executable;
    uint64_t count;
    if (!read_text(decoder, fields, &executable) || !cursor_read_varint(fields, &count))
        return false;
    g_autoptr(GString) command = g_string_new(count ? "" : executable);
    for (uint64_t index = 0; index < count; index++) {
        struct cursor argument;
        if (!cursor_read_counted(fields, &argument))
            return false;
        if (index > 0)
            g_string_append_c(command, ' ');
        g_string_append_len(command, (const char *)argument.next, (gssize)cursor_left(&argument));
    }
    facts->executable = executable;
    facts->command = interned_add_string(&decoder->image->recording->interned, command->str, command->len);
    BLOCK_DESCRIBE(decoder, "command %s: %s", executable, facts->command);
    return true;
}

static bool decode_thread_name(struct block_decoder *decoder, struct cursor *fields,
                               struct process_facts *facts)
{
    uint64_t thread;
    struct thread_name given;
    if (!cursor_read_varint(fields, &thread) || !cursor_read_varint(fields, &given.ticks) ||
        !read_text(decoder, fields, &given.name))
        return false;
    struct thread_name *known = find_or_add(&facts->thread_names, thread, sizeof *known);
    if (given.ticks >= known->ticks)
        *known = given;
    BLOCK_DESCRIBE(decoder, "thread %" PRIu64 " is named %s", thread, given.name);
    return true;
}

static bool decode_launch(struct block_decoder *decoder, struct cursor *fields, struct process_facts *facts)
{
    static const char *const origins[] = {
        [ORIGIN_FIRST] = "start", [ORIGIN_FORK] = "fork", [ORIGIN_EXEC] = "exec", [ORIGIN_SPAWN] = "spawn"};
    struct launch launch = {0};
    if (!cursor_read_varint(fields, &launch.number) || !cursor_read_varint(fields, &launch.origin) ||
        !cursor_read_varint(fields, &launch.pid) || !cursor_read_varint(fields, &launch.ticks) ||
        !read_text(decoder, fields, &launch.program) || launch.origin > ORIGIN_SPAWN)
        return false;
    struct launch *known = find_or_add(&facts->launches, launch.number, sizeof *known);
    launch.has_failed = known->has_failed;
    launch.is_unrecordable = known->is_unrecordable;
    launch.pid = launch.pid ? launch.pid : known->pid;
    *known = launch;
    BLOCK_DESCRIBE(decoder, "launch %" PRIu64 ": %s, pid %" PRIu64 " %s", launch.number,
                   origins[launch.origin], launch.pid, launch.program);
    return true;
}

static bool decode_launch_failed(struct block_decoder *decoder, struct cursor *fields,
                                 struct process_facts *facts)
{
    uint64_t number;
    if (!cursor_read_varint(fields, &number))
        return false;
    struct launch *launch = find_or_add(&facts->launches, number, sizeof *launch);
    launch->has_failed = true;
    BLOCK_DESCRIBE(decoder, "launch %" PRIu64 " failed", number);
    return true;
}

static bool decode_unrecordable(struct block_decoder *decoder, struct cursor *fields,
                                struct process_facts *facts)
{
    uint64_t number;
    if (!cursor_read_varint(fields, &number))
        return false;
    struct launch *launch = find_or_add(&facts->launches, number, sizeof *launch);
    launch->is_unrecordable = true;
    BLOCK_DESCRIBE(decoder, "launch %" PRIu64 " cannot be recorded", number);
    return true;
}

static bool decode_child_ended(struct block_decoder *decoder, struct cursor *fields,
                               struct process_facts *facts)
{
    struct child_ending ending;
    if (!cursor_read_varint(fields, &ending.pid) || !cursor_read_varint(fields, &ending.ticks) ||
        !cursor_read_varint(fields, &ending.wait_status))
        return false;
    append(&facts->child_endings, &ending, sizeof ending);
    BLOCK_DESCRIBE(decoder, "child %" PRIu64 " ended, wait status 0x%" PRIx64, ending.pid,
                   ending.wait_status);
    return true;
}

static bool decode_anchor(struct block_decoder *decoder, struct cursor *fields, struct process_facts *facts)
{
    struct clock_anchor anchor;
    if (!cursor_read_varint(fields, &anchor.ticks) || !cursor_read_varint(fields, &anchor.monotonic_ns) ||
        !cursor_read_varint(fields, &anchor.wall_ns))
        return false;
    if (!decoder->description && decoder->image->identity.pid)
        timebase_learn(&run_image_of(decoder->image)->run->timebase, decoder->image->identity.start, anchor);
    facts->last_anchor_ticks = MAX(facts->last_anchor_ticks, anchor.ticks);
    BLOCK_DESCRIBE(decoder, "clock anchor: %" PRIu64 " ticks, monotonic %" PRIu64 " ns, wall %" PRIu64 " ns",
                   anchor.ticks, anchor.monotonic_ns, anchor.wall_ns);
    return true;
}

static bool decode_problem(struct block_decoder *decoder, struct cursor *fields, struct process_facts *facts)
{
    struct noted_problem problem;
    if (!cursor_read_varint(fields, &problem.is_loss) || !cursor_read_varint(fields, &problem.ticks) ||
        !read_text(decoder, fields, &problem.text))
        return false;
    append(&facts->problems, &problem, sizeof problem);
    BLOCK_DESCRIBE(decoder, "%s: %s", problem.is_loss ? "loss" : "note", problem.text);
    return true;
}

static bool decode_project(struct block_decoder *decoder, struct cursor *fields, struct process_facts *facts)
{
    const char *folder;
    uint64_t is_partial;
    if (!cursor_read_varint(fields, &is_partial) || !read_text(decoder, fields, &folder) || *folder != '/')
        return false;
    facts->project = folder;
    decoder->image->recording->has_part_of_project |= is_partial != 0;
    GPtrArray *projects = decoder->image->recording->projects;
    if (!g_ptr_array_find_with_equal_func(projects, folder, g_str_equal, NULL))
        g_ptr_array_add(projects, (void *)folder);
    BLOCK_DESCRIBE(decoder, "project %s", folder);
    return true;
}

static bool decode_setting(struct block_decoder *decoder, struct cursor *fields, struct process_facts *facts)
{
    (void)facts;
    const char *variable, *value;
    char complaint[SETTING_COMPLAINT_SIZE];
    if (!read_text(decoder, fields, &variable) || !read_text(decoder, fields, &value))
        return false;
    BLOCK_DESCRIBE(decoder, "setting %s=%s", variable, value);
    for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
        if (setting_is_of_calls(setting) && strcmp(variable, setting_variable(setting)) == 0)
            return settings_set(&decoder->image->recording->settings, setting, value, complaint);
    return true;
}

static bool decode_attached(struct block_decoder *decoder, struct cursor *fields, struct process_facts *facts)
{
    if (!cursor_read_varint(fields, &facts->earlier_ns) || !cursor_read_varint(fields, &facts->earlier_bytes))
        return false;
    facts->was_attached = true;
    BLOCK_DESCRIBE(decoder, "attached after %" PRIu64 " ns, with %" PRIu64 " bytes resident",
                   facts->earlier_ns, facts->earlier_bytes);
    return true;
}

static bool decode_processor(struct block_decoder *decoder, struct cursor *fields,
                             struct process_facts *facts)
{
    uint64_t machine;
    if (!cursor_read_varint(fields, &machine) || machine > UINT16_MAX)
        return false;
    const struct processor *processor = processor_find((unsigned)machine);
    facts->processor = processor ? processor->name : "unknown";
    BLOCK_DESCRIBE(decoder, "processor %s", facts->processor);
    return true;
}

static bool decode_extended(struct block_decoder *decoder, unsigned kind, struct cursor *fields)
{
    static bool (*const definitions[])(struct block_decoder *, struct cursor *, struct process_facts *) = {
        [PROCESS_COMMAND] = decode_command,         [PROCESS_THREAD_NAME] = decode_thread_name,
        [PROCESS_LAUNCH] = decode_launch,           [PROCESS_LAUNCH_FAILED] = decode_launch_failed,
        [PROCESS_CHILD_ENDED] = decode_child_ended, [PROCESS_CLOCK_ANCHOR] = decode_anchor,
        [PROCESS_PROBLEM] = decode_problem,         [PROCESS_LAUNCH_UNRECORDABLE] = decode_unrecordable,
        [PROCESS_PROJECT] = decode_project,         [PROCESS_ATTACHED] = decode_attached,
        [PROCESS_SETTING] = decode_setting,         [PROCESS_PROCESSOR] = decode_processor,
    };
    if (kind == PROCESS_THREAD_END)
        block_emit(decoder, EVENT_THREAD_END);
    if (decoder->channel != CHANNEL_DEFINITIONS || kind >= G_N_ELEMENTS(definitions) || !definitions[kind])
        return true;
    return definitions[kind](decoder, fields, decoder->image->families[FAMILY_PROCESS]) ||
           error_at(fields, "a process record of kind %u is malformed", kind);
}

static void close_facts(struct image *image)
{
    struct process_facts *facts = image->families[FAMILY_PROCESS];
    g_clear_pointer(&facts->launches, g_hash_table_unref);
    g_clear_pointer(&facts->thread_names, g_hash_table_unref);
    g_clear_pointer(&facts->child_endings, g_array_unref);
    g_clear_pointer(&facts->problems, g_array_unref);
}

const struct family process_family = {
    .first_extended = EXTENDED_PROCESS,
    .end_extended = EXTENDED_STACK,
    .image_state_size = sizeof(struct process_facts),
    .decode_extended = decode_extended,
    .close = close_facts,
};
