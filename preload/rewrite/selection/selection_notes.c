#include "preload/rewrite/selection/selection_notes.h"

#include <string.h>
#include <sys/resource.h>

#include "recorder/base/checksum.h"
#include "recorder/base/varint.h"
#include "recorder/format/coverage_records.h"
#include "recorder/os/list.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/definitions.h"
#include "recorder/store/problems.h"

static LIST(uint32_t) written; /* checksums, so that a library that is loaded again adds nothing */
static struct os_lock lock;
static _Atomic bool has_skipped;
static uint64_t discounted_us;

/* What is said of a text. */
enum remark { GLOB_UNMATCHED, GLOB_MATCHED, SKIPPED, UNSEEN, SEEN_LATE };

static bool is_new(enum remark remark, const char *text)
{
    uint32_t checksum = checksum_bytes(checksum_word(CHECKSUM_SEED, remark), text, strlen(text));
    if (!os_lock_take(&lock))
        return false;
    bool is_known = false;
    FOR_EACH(earlier, written)
    {
        is_known |= *earlier == checksum;
    }
    if (!is_known)
        LIST_ADD(written, checksum);
    os_lock_release(&lock);
    return !is_known;
}

void selection_note_glob(const char *glob, bool has_matched)
{
    if (is_new(has_matched ? GLOB_MATCHED : GLOB_UNMATCHED, glob))
        definitions_write_extended(COVERAGE_GLOB, &(uint8_t){has_matched}, 1, glob, strlen(glob));
}

void selection_note_skipped(const char *path)
{
    has_skipped = true;
    if (is_new(SKIPPED, path))
        definitions_write_extended(COVERAGE_SKIPPED, NULL, 0, path, strlen(path));
}

#define CURE_UNSEEN                                                                                  \
    "Link it without -nostartfiles, -nostdlib and -init, and the program without -pg; or add it to " \
    "LD_PRELOAD."

void selection_note_unseen(const char *path)
{
    if (is_new(UNSEEN, path))
        problem_note(false, "%s was not measured: no _init told of its loading. " CURE_UNSEEN, path);
}

void selection_note_seen_late(const char *path)
{
    if (is_new(SEEN_LATE, path))
        problem_note(false,
                     "%s may have run before it was measured: no _init told of its loading. " CURE_UNSEEN,
                     path);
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
    written.count = 0;
    if (image_settings.recorded & (RECORDED_CALLS | RECORDED_COVERAGE | RECORDED_HITS))
        discounted_us = selection_user_us();
}

static void start_in_child(void)
{
    discounted_us = 0;
    if (image_is_attaching)
        discount_earlier_images();
    /* A thread that held it may have been moving the list. */
    if (lock.state)
        written = (__typeof__(written)){0};
    lock = (struct os_lock){0};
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
