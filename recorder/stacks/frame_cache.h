/* What is known of a code address: its frame id and its unwind rule, learnt once and found with one lookup.
 */
#ifndef RECORDER_STACKS_FRAME_CACHE_H
#define RECORDER_STACKS_FRAME_CACHE_H

#include "recorder/stacks/frames.h"
#include "recorder/stacks/unwind_rule.h"
#include "recorder/stacks/word_map.h"

/* Added to an address that is no return address. */
#define FRAME_EXACT (UINT64_C(1) << 62)

/* The id of a frame whose definition could not be written. No stack can hold it. */
#define FRAME_UNDEFINED UINT32_MAX

union frame_facts {
    struct {
        uint32_t id; /* 0: left out of stacks */
        struct unwind_rule rule;
    };
    uint64_t word;
};

extern INTERNAL struct word_map frame_cache;

/* An address that holds no code gets id 0 and RULE_END. */
union frame_facts frame_cache_learn(uint64_t key);

static inline union frame_facts frame_cache_get(uint64_t key)
{
    union frame_facts facts = {.word = word_map_get(&frame_cache, key)};
    return likely(facts.word) ? facts : frame_cache_learn(key);
}

/* False for an address that is in no rewritten copy. */
bool frame_cache_find_original(uintptr_t address, struct original_address *place);

void frame_cache_forget_module(struct loaded_module *module);

/* Forgets what was learnt of a new module's addresses while they were in none. */
void frame_cache_forget_strays(struct loaded_module *module);

#endif
