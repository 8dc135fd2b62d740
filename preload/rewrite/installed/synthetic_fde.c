#include "preload/rewrite/installed/synthetic_fde.h"

#include <string.h>

#include "dwarf_registers.h"
#include "recorder/base/hash.h"
#include "recorder/os/memory.h"
#include "recorder/os/os.h"
#include "synthetic_frame.h"

enum {
    TABLE_COUNT = 1 << 16,
    MOST_PROBES = 64,
    SHIFT_POSITION = 48,
    /* libgcc tells frames apart by their frame address, so this one's must differ from both neighbours'. */
    FRAME_ADDRESS_OFFSET = 2
};

struct __attribute__((packed)) unwind_table {
    uint8_t index[8];
    uint8_t common_entry[16];
    uint32_t entry_size, common_entry_distance;
    uint64_t start, size;
    uint8_t frame_address_rule[3], frame_address[2];
    uint8_t stack_pointer_rule[4], stack_pointer[2];
    uint8_t return_address_rule[4];
    uint64_t return_address;
    uint8_t other_rules[5]; /* or nops, which align the end */
    uint32_t terminator;
};

struct slot {
    _Atomic uint64_t key; /* set last */
    _Atomic uint32_t is_taken;
    struct unwind_table table;
};

static const struct unwind_table blank_table = {
    .index = {1, 0x1b, 0xff, 0xff, 4}, /* the entries follow, with no search table */
    /* A signal frame. */
    .common_entry = {12, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'S', 0, 1, 0x78, SYNTHETIC_RETURN_COLUMN, 0},
    .entry_size =
        offsetof(struct unwind_table, terminator) - offsetof(struct unwind_table, common_entry_distance),
    .common_entry_distance =
        offsetof(struct unwind_table, common_entry_distance) - offsetof(struct unwind_table, common_entry),
    .start = 1,
    .size = INT64_MAX,
    .frame_address_rule = {0, 0x0c, DWARF_STACK_POINTER}, /* no augmentation; def_cfa */
    .stack_pointer_rule = {0x16, DWARF_STACK_POINTER, 3,
                           0x70 + DWARF_STACK_POINTER},              /* val_expression: breg */
    .return_address_rule = {0x16, SYNTHETIC_RETURN_COLUMN, 9, 0x0e}, /* val_expression: const8u */
};

static struct slot *_Atomic slots;

static void put_two_byte_varint(uint8_t bytes[2], uintptr_t value)
{
    bytes[0] = (uint8_t)(value | 0x80);
    bytes[1] = (uint8_t)(value >> 7);
}

static void fill_table(struct unwind_table *table, struct original_address address)
{
    *table = blank_table;
    put_two_byte_varint(table->frame_address, address.stack_shift + FRAME_ADDRESS_OFFSET);
    put_two_byte_varint(table->stack_pointer, address.stack_shift);
    table->return_address = address.original;
    if (address.stack_shift)
        memcpy(table->other_rules, SYNTHETIC_SHIFTED_RULES, sizeof SYNTHETIC_SHIFTED_RULES - 1);
}

static struct slot *find_slots(void)
{
    struct slot *present = slots, *fresh = present ? NULL : memory_map_pages(TABLE_COUNT * sizeof *fresh);
    if (fresh && !atomic_compare_exchange_strong(&slots, &present, fresh))
        os_unmap(fresh, TABLE_COUNT * sizeof *fresh);
    return slots;
}

const void *synthetic_fde_table(struct original_address address)
{
    struct slot *all = find_slots();
    uint64_t key = address.original | (uint64_t)address.stack_shift << SHIFT_POSITION;
    for (uint64_t probe = 0; all && probe < MOST_PROBES; probe++) {
        struct slot *slot = &all[((key * HASH_FACTOR >> 32) + probe) % TABLE_COUNT];
        if (slot->key == key)
            return &slot->table;
        if (!atomic_exchange(&slot->is_taken, 1)) {
            fill_table(&slot->table, address);
            slot->key = key;
            return &slot->table;
        }
    }
    return NULL;
}
