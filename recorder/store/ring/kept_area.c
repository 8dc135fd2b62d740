#include "recorder/store/ring/kept_area.h"

#include <errno.h>
#include <string.h>

#include "recorder/base/chunk_check.h"
#include "recorder/base/guarded_word.h"
#include "recorder/os/clock.h"
#include "recorder/os/memory.h"
#include "recorder/store/file/output.h"

enum { MOST_BLOCKS = 1024, FIRST_POSITION = sizeof(guarded_word) };

struct contents {
    struct placed_block blocks[MOST_BLOCKS]; /* in order of position */
    uint8_t bytes[64 << 10];
};

static struct area {
    uint64_t size;
    _Atomic uint64_t offset; /* after its chunk's header; 0 until it is needed */
    struct contents *contents;
    size_t count;
    bool is_aged;
} area;

/* The blocks from `first` and before `end` have to go. */
struct vacancy {
    size_t first, end;
    double loss; /* the most that one of them is worth */
};

void kept_area_start(uint64_t size)
{
    area = (struct area){.size = size & ~(uint64_t)(CHUNK_ALIGNMENT - 1)};
}

void kept_area_release(void)
{
    memory_free(area.contents, sizeof *area.contents);
}

uint64_t kept_area_size(void)
{
    return area.size;
}

uint64_t kept_area_bytes_to_take(void)
{
    return area.offset ? 0 : area.size;
}

void kept_area_age(void)
{
    area.is_aged = true;
}

static int write_count(size_t count)
{
    uint64_t word = guarded_pack(count);
    return output_write(area.offset, &word, sizeof word);
}

static int create(void)
{
    struct chunk_header header;
    if (!(area.contents = memory_allocate(sizeof *area.contents)))
        return -ENOMEM;
    uint64_t size = sizeof header + area.size, offset = output_take(size, CHUNK_ALIGNMENT);
    area.offset = offset + sizeof header;
    output_label_chunk(&header, CHUNK_KEPT, 0, size);
    return output_reserve(offset, size) ?: write_count(0) ?: output_write(offset, &header, sizeof header);
}

static uint64_t end_of_previous(size_t index)
{
    const struct placed_block *blocks = area.contents->blocks;
    return index ? blocks[index - 1].position + chunk_padded_size(blocks[index - 1].size) : FIRST_POSITION;
}

/* Its loss is the block's own worth if there is none that costs less. */
static struct vacancy find_vacancy(const struct placed_block *wanted)
{
    const struct placed_block *blocks = area.contents->blocks;
    struct vacancy best = {.loss = wanted->worth};
    for (size_t first = 0; first <= area.count && best.loss > 0; first++) {
        uint64_t end = end_of_previous(first) + chunk_padded_size(wanted->size);
        struct vacancy here = {first, first, 0};
        for (; here.end < area.count && here.loss < best.loss; here.end++) {
            if (blocks[here.end].position >= end && (here.end > first || area.count < MOST_BLOCKS))
                break;
            here.loss = blocks[here.end].worth > here.loss ? blocks[here.end].worth : here.loss;
        }
        if (end <= area.size && here.loss < best.loss && (here.end > first || area.count < MOST_BLOCKS))
            best = here;
    }
    return best;
}

static int vacate(struct vacancy vacancy)
{
    const uint64_t no_header = 0;
    int error = vacancy.end > vacancy.first ? write_count(area.count - (vacancy.end - vacancy.first)) : 0;
    for (size_t index = vacancy.first; !error && index < vacancy.end; index++)
        error =
            output_write(area.offset + area.contents->blocks[index].position, &no_header, sizeof no_header);
    return error;
}

static int copy(uint64_t from, uint64_t to, uint64_t size, kept_area_source *read)
{
    uint8_t *bytes = area.contents->bytes;
    int error = 0;
    for (uint64_t done = 0, part; !error && done < size; done += part) {
        part = size - done < sizeof area.contents->bytes ? size - done : sizeof area.contents->bytes;
        error = read(from + done, bytes, part) ?: output_write(area.offset + to + done, bytes, part);
    }
    return error;
}

/* The header comes last, so that no reader finds a block that is not whole. */
static int store(struct placed_block block, struct vacancy vacancy, kept_area_source *read)
{
    const size_t header_size = sizeof(struct chunk_header);
    uint64_t position = end_of_previous(vacancy.first);
    int error = vacate(vacancy)
                    ?: copy(block.position + header_size, position + header_size, block.size - header_size, read)
                       ?: copy(block.position, position, header_size, read);
    struct placed_block *blocks = area.contents->blocks;
    memmove(blocks + vacancy.first + 1, blocks + vacancy.end, (area.count - vacancy.end) * sizeof *blocks);
    area.count = area.count + 1 - (vacancy.end - vacancy.first);
    block.position = position;
    blocks[vacancy.first] = block;
    return error ?: write_count(area.count);
}

int kept_area_consider(struct placed_block block, kept_area_source *read)
{
    int error = area.offset ? 0 : create();
    uint64_t now = clock_ticks();
    block.worth = spans_worth(block.time, block.size, area.size, now);
    if (error || block.worth == 0)
        return error;
    struct vacancy vacancy = find_vacancy(&block);
    if (vacancy.loss > 0 && area.is_aged) {
        area.is_aged = false;
        for (struct placed_block *kept = area.contents->blocks; kept < area.contents->blocks + area.count;
             kept++)
            kept->worth = spans_worth(kept->time, kept->size, area.size, now);
        vacancy = find_vacancy(&block);
    }
    return vacancy.loss < block.worth ? store(block, vacancy, read) : 0;
}
