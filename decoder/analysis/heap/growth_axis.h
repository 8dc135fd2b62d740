/* The measure of "through the run". Wall time alone would take a leak for a full cache as soon as the load
 * stops, so a program that frees as it works is measured by that work. */
#ifndef DECODER_ANALYSIS_HEAP_GROWTH_AXIS_H
#define DECODER_ANALYSIS_HEAP_GROWTH_AXIS_H

#include "decoder/analysis/heap/heap_profile.h"

enum { GROWTH_MAX_AXES = 2 };

/* Some of a timeline's slices, without those in which the program frees everything before it exits. */
struct growth_axis {
    const struct heap_timeline *timeline;
    uint32_t count;
    uint32_t slices[HEAP_MAX_SLICES];
    double positions[HEAP_MAX_SLICES]; /* rising from 0 to 1 */
    double seconds;
    bool ends_early; /* the program was idle for much of the run after it */
};

/* Fills in the axes that suit this run, and returns how many: none for a run too short to have a trend. */
size_t growth_axes_choose(const struct heap_profile *profile, struct growth_axis axes[GROWTH_MAX_AXES]);

#endif
