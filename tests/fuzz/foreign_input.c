#include "tests/fuzz/foreign_input.h"

#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#include "decoder/analysis/calls/call_profile_build.h"
#include "decoder/analysis/heap/heap_profile_build.h"
#include "decoder/read/inspector.h"
#include "decoder/read/open/recording_open.h"
#include "decoder/read/reader.h"
#include "decoder/report/export/exports.h"

static void ignore_block(struct inspector *inspector, const struct stored_block *block)
{
    (void)inspector, (void)block;
}

static void ignore_record(struct inspector *inspector, uint64_t offset, const char *text)
{
    (void)inspector, (void)offset, (void)text;
}

static void analyse(struct recording *recording, FILE *out)
{
    struct symbols *symbols = symbols_open(&(struct symbols_options){0}, &recording->problems);
    struct error error;
    struct heap_profile *heap = heap_profile_build(recording, symbols, &(struct heap_options){0}, &error);
    if (heap) {
        export_massif(out, heap);
        heap_profile_free(heap);
    } else {
        const struct call_options options = {.with_tree = true, .with_edges = true, .aborted_limit = 2};
        struct call_profile *calls = call_profile_build(recording, symbols, &options);
        export_folded_calls(out, calls, CALL_ORDER_SELF);
        export_perfetto(out, recording, symbols, &(struct replay_options){0}, NULL);
        export_xray(out, out, recording, symbols, &(struct call_window){0});
        call_profile_free(calls);
    }
    symbols_close(symbols);
}

void foreign_input_read(const void *head, size_t head_size, const uint8_t *data, size_t size)
{
    int file = memfd_create("input", 0);
    const struct iovec parts[] = {{(void *)head, head_size}, {(void *)data, size}};
    FILE *out = fopen("/dev/null", "w");
    if (!out || writev(file, parts, G_N_ELEMENTS(parts)) != (ssize_t)(head_size + size))
        abort();
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", file);
    struct error error;
    struct recording *recording =
        recording_open((const char *const[]){path}, 1, &(struct recording_options){0}, &error);
    if (recording) {
        recording_inspect(recording, &(struct inspector){.block = ignore_block, .record = ignore_record});
        analyse(recording, out);
        recording_close(recording);
    }
    fclose(out);
    close(file);
}
