/* A module's functions, by its unwind table, and the instructions in them that control can arrive at.
 * Offsets count from the module's start. */
#ifndef PRELOAD_REWRITE_AARCH64_CODE_MAP_H
#define PRELOAD_REWRITE_AARCH64_CODE_MAP_H

#include "recorder/elf/module.h"
#include "recorder/format/coverage_records.h"
#include "recorder/os/list.h"

struct mapped_function {
    uint32_t start, end;
    uint8_t refusal;
    bool has_indirect_jump; /* so any of its instructions may be a target */
};

struct code_map {
    const struct loaded_module *module;
    LIST(struct mapped_function) functions; /* in order */
    uint8_t *targets;                       /* a bit for each word of the module */
};

/* Returns why the module cannot be probed at all. Deinitialise it in any case. */
enum refusal code_map_init(struct code_map *map, const struct loaded_module *module);
void code_map_deinit(struct code_map *map);

static inline uint32_t code_map_instruction(const struct code_map *map, uint32_t offset)
{
    return *(const uint32_t *)(map->module->start + offset);
}

/* Of a direct jump, a call or the unwinder. */
static inline bool code_map_is_target(const struct code_map *map, uint32_t offset)
{
    return map->targets[offset / 32] >> offset / 4 % 8 & 1;
}

#endif
