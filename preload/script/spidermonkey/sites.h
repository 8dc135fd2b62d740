/* What a thread has learnt of the positions in scripts and compiled code. The engine is asked when a stack
 * has one that is new, and its answer is kept until the next collection. */
#ifndef PRELOAD_SCRIPT_SPIDERMONKEY_SITES_H
#define PRELOAD_SCRIPT_SPIDERMONKEY_SITES_H

#include <limits.h>

#include "preload/script/spidermonkey/activations.h"

enum { JS_FACT_BITS = 14, JS_SITE_FRAMES_MAX = 8 * JS_STEP_MAX };

/* By its key: a site's frames as a part of `frames`, or what the caller keeps in `value`. */
struct js_fact {
    uint64_t key;
    uint32_t value, count;
};

/* All zero is empty. */
struct js_sites {
    uint64_t seed; /* of all keys, so that another epoch finds nothing */
    size_t fact_count, frame_count;
    char text[1 + PATH_MAX];
    uint32_t frames[JS_SITE_FRAMES_MAX]; /* of each site, innermost first */
    struct js_fact facts[1 << JS_FACT_BITS];
};

/* Before each stack. Leaves room for all that one can add. */
void js_sites_refresh(struct js_sites *sites);

/* A new one has a value and count of 0. */
static inline struct js_fact *js_sites_fact(struct js_sites *sites, uint64_t key)
{
    key = (key + sites->seed) ?: 1;
    for (size_t index = hash_index(key, JS_FACT_BITS);; index++) {
        struct js_fact *fact = &sites->facts[index % (1 << JS_FACT_BITS)];
        if (likely(fact->key == key))
            return fact;
        if (!fact->key) {
            sites->fact_count++;
            fact->key = key;
            return fact;
        }
    }
}

/* Gives frames to the sites of all JavaScript steps. False if the engine cannot be asked at present, or does
 * not agree with the steps; after that it is refuted. */
bool js_sites_learn(struct js_sites *sites, const struct js_steps *steps);

#endif
