#include "preload/base/late_words.h"

#include "preload/base/late_changes.h"
#include "recorder/os/memory.h"
#include "recorder/state/image.h"
#include "recorder/state/observers.h"
#include "recorder/store/file/output.h"

/* Never freed or moved, as another thread may fork at any moment. */
struct late_word {
    struct late_word *next;
    const uintptr_t *_Atomic address; /* NULL while unused */
    uintptr_t original, value;
};

static struct late_word *_Atomic words;
static struct os_lock lock;

static struct late_word *find(const uintptr_t *address)
{
    struct late_word *word = words;
    while (word && word->address != address)
        word = word->next;
    return word;
}

static bool note(const uintptr_t *address, uintptr_t original, uintptr_t value)
{
    struct late_word *word = find(address) ?: find(NULL);
    if (!word && (word = output_require(memory_allocate(sizeof *word)))) {
        word->next = words;
        words = word;
    }
    if (!word)
        return false;
    word->original = original;
    word->value = value;
    word->address = address;
    return true;
}

void late_word_replace(uintptr_t *word, uintptr_t expected, uintptr_t value)
{
    uint64_t signals = os_block_signals();
    os_lock_take(&lock);
    if (recording_peek(RECORDED_ANYTHING) > RECORDING_OFF && note(word, expected, value) &&
        !image_is_attaching)
        *word = value;
    os_lock_release(&lock);
    os_restore_signals(signals);
}

void late_word_forget(const uintptr_t *address)
{
    struct late_word *word = find(address);
    if (word)
        word->address = NULL;
}

void late_words_list_changes(void)
{
    os_lock_take(&lock);
    for (const struct late_word *word = words; word; word = word->next) {
        const uintptr_t *address = word->address;
        if (address)
            late_changes_add_word(address, word->original, word->value);
    }
    os_lock_release(&lock);
}

void late_words_forget_all(void)
{
    for (struct late_word *word = words; word; word = word->next)
        word->address = NULL;
}

static void forget_lock(void)
{
    if (!image_is_attaching)
        lock = (struct os_lock){0};
}

const struct observer late_words_observer = {.forked = forget_lock, .forked_unrecorded = forget_lock};
