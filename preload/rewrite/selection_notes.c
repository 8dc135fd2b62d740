#include "preload/rewrite/selection_notes.h"

#include <string.h>
#include <sys/resource.h>

#include "recorder/base/checksum.h"
#include "recorder/base/varint.h"
#include "recorder/format/coverage_records.h"
#include "recorder/os/list.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/definitions.h"

static LIST(uint32_t) written; /* checksums, so that a library that is loaded again adds nothing */
static bool has_skipped;
static uint64_t discounted_us;

static void write_once(unsigned kind, const uint8_t *head, size_t head_size, const char *text)
{
    size_t size = strlen(text);
    uint32_t checksum = checksum_bytes(checksum_bytes(CHECKSUM_SEED, head, head_size), text, size);
    FOR_EACH(earlier, written)
    {
        if (*earlier == checksum)
            return;
    }
    LIST_ADD(written, checksum);
    definitions_write_extended(kind, head, head_size, text, size);
}

void selection_note_glob(const char *glob, bool has_matched)
{
    write_once(COVERAGE_GLOB, &(uint8_t){has_matched}, 1, glob);
}

void selection_note_skipped(const char *path)
{
    has_skipped = true;
    write_once(COVERAGE_SKIPPED, NULL, 0, path);
}

uint64_t selection_user_us(void)
{
    struct rusage usage;
    if (os_call(SYS_getrusage, RUSAGE_SELF, &usage) != 0)
        return 0;
    return (uint64_t)usage.ru_utime.tv_sec * 1000000 + (uint64_t)usage.ru_utime.tv_usec;
}

void selection_discount_since(uint64_t start_us)
{
    discounted_us += selection_user_us() - start_us;
}

/* The kernel's count goes on through an exec, and starts again in a forked child. */
static void discount_earlier_images(void)
{
    if (image_settings.recorded & (RECORDED_CALLS | RECORDED_COVERAGE))
        discounted_us = selection_user_us();
}

static void start_in_child(void)
{
    discounted_us = 0;
}

static void write_cpu_time(enum image_ending ending)
{
    (void)ending;
    uint64_t used_us = has_skipped ? selection_user_us() : 0;
    if (used_us <= discounted_us)
        return;
    uint8_t field[VARINT_MAX_SIZE];
    definitions_write_extended(COVERAGE_CPU_TIME, field, put_varint(field, used_us - discounted_us) - field,
                               NULL, 0);
}

const struct observer selection_notes_observer = {
    .started = discount_earlier_images, .forked = start_in_child, .ending = write_cpu_time};
