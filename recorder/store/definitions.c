#include "recorder/store/definitions.h"

#include <stdatomic.h>

#include "recorder/base/varint.h"
#include "recorder/state/image.h"

/* Oldest first, so that the first takes nearly everything and grows, and the others stay small. */
static struct buffer *_Atomic first_buffer;

static bool try_enter(struct buffer *buffer)
{
    uintptr_t nobody = 0;
    return __atomic_compare_exchange_n(&buffer->user, &nobody, cpu_stack_pointer(), false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

static struct buffer *enter_any(void)
{
    struct buffer *_Atomic *link = &first_buffer;
    for (struct buffer *buffer; (buffer = *link); link = &buffer->next_in_pool)
        if (try_enter(buffer))
            return buffer;
    struct buffer *added = buffer_new(0);
    if (!added)
        return NULL;
    added->user = cpu_stack_pointer();
    for (struct buffer *last = NULL; !atomic_compare_exchange_strong(link, &last, added); last = NULL)
        link = &last->next_in_pool;
    return added;
}

struct buffer *definitions_enter(size_t size)
{
    struct buffer *buffer = image_is_writable() ? enter_any() : NULL;
    if (!buffer || buffer_reserve(buffer, size > BUFFER_RESERVE ? size : BUFFER_RESERVE))
        return buffer;
    buffer_leave(buffer);
    return NULL;
}

bool definitions_write(const void *records, size_t size)
{
    struct buffer *buffer = definitions_enter(size);
    if (!buffer)
        return false;
    buffer_commit(buffer, mempcpy(buffer->next, records, size));
    buffer_leave(buffer);
    return true;
}

bool definitions_write_extended(unsigned kind, const void *head, size_t head_size, const void *tail,
                                size_t tail_size)
{
    struct buffer *buffer = definitions_enter(0);
    if (!buffer)
        return false;
    bool written = buffer_write_extended(buffer, kind, head, head_size, tail, tail_size);
    buffer_leave(buffer);
    return written;
}

bool definitions_write_fields(unsigned kind, const uint64_t *numbers, size_t count, const void *text,
                              size_t text_size)
{
    uint8_t head[(DEFINITIONS_MAX_NUMBERS + 1) * VARINT_MAX_SIZE], *next = head;
    for (size_t i = 0; i < count; i++)
        next = put_varint(next, numbers[i]);
    if (text)
        next = put_varint(next, text_size);
    return definitions_write_extended(kind, head, (size_t)(next - head), text, text_size);
}

void definitions_forget_all(void)
{
    first_buffer = NULL;
}
