#include "decoder/report/dump_report.h"

#include <inttypes.h>

#include "decoder/base/terminal.h"
#include "decoder/read/inspector.h"
#include "decoder/read/reader.h"
#include "decoder/report/caveats.h"

struct dump {
    struct inspector inspector;
    const struct recording *recording;
    struct json json;
    uint64_t blocks;
};

static uint32_t pid_of(const struct dump *dump, const struct stored_block *block)
{
    return block->process == NO_PROCESS ? 0 : recording_process(dump->recording, block->process)->pid;
}

static uint32_t tid_of(const struct dump *dump, const struct stored_block *block)
{
    return block->thread == NO_THREAD ? 0 : recording_thread(dump->recording, block->thread)->tid;
}

static void print_block(struct inspector *inspector, const struct stored_block *block)
{
    struct dump *dump = (struct dump *)inspector;
    terminal_print(STYLE_HEADING, "block %" PRIu64 ": %s", dump->blocks++, block->kind);
    if (block->process != NO_PROCESS)
        terminal_print(STYLE_HEADING, ", process %" PRIu32, pid_of(dump, block));
    if (block->thread != NO_THREAD)
        terminal_print(STYLE_HEADING, ", thread %" PRIu32, tid_of(dump, block));
    terminal_newline();
    terminal_line(STYLE_DIM, "  %s at offset %" PRIu64 ": %" PRIu64 " bytes for %" PRIu64 " of records",
                  block->file, block->offset, block->stored_bytes, block->record_bytes);
    if (block->details)
        terminal_line(STYLE_DIM, "  %s", block->details);
}

static void print_record(struct inspector *inspector, uint64_t offset, const char *text)
{
    (void)inspector;
    terminal_line(STYLE_PLAIN, "%10" PRIu64 "  %s", offset, text);
}

static void end_json_block(struct dump *dump)
{
    if (dump->blocks > 0) {
        json_end_array(&dump->json);
        json_end_object(&dump->json);
    }
}

static void block_json(struct inspector *inspector, const struct stored_block *block)
{
    struct dump *dump = (struct dump *)inspector;
    struct json *json = &dump->json;
    end_json_block(dump);
    dump->blocks++;
    json_begin_object(json, NULL);
    json_string(json, "kind", block->kind);
    json_unsigned_or_null(json, "pid", pid_of(dump, block));
    json_unsigned_or_null(json, "tid", tid_of(dump, block));
    json_string(json, "file", block->file);
    json_unsigned(json, "offset", block->offset);
    json_unsigned(json, "stored_bytes", block->stored_bytes);
    json_unsigned(json, "record_bytes", block->record_bytes);
    json_string(json, "details", block->details);
    json_begin_array(json, "records");
}

static void record_json(struct inspector *inspector, uint64_t offset, const char *text)
{
    struct json *json = &((struct dump *)inspector)->json;
    json_begin_object(json, NULL);
    json_unsigned(json, "offset", offset);
    json_string(json, "text", text);
    json_end_object(json);
}

void dump_print(struct recording *recording, struct dump_options options)
{
    struct dump dump = {.recording = recording, .json = json_to(stdout)};
    dump.inspector.block = options.as_json ? block_json : print_block;
    if (!options.headers_only)
        dump.inspector.record = options.as_json ? record_json : print_record;
    if (!options.as_json) {
        recording_inspect(recording, &dump.inspector);
        caveats_print(&recording->problems);
        return;
    }
    json_begin_object(&dump.json, NULL);
    json_begin_array(&dump.json, "blocks");
    recording_inspect(recording, &dump.inspector);
    end_json_block(&dump);
    json_end_array(&dump.json);
    caveats_json(&dump.json, &recording->problems);
    json_end_object(&dump.json);
}
