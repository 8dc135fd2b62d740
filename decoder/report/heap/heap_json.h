/* The heap as JSON. Each function writes fields of an object that is open. */
#ifndef DECODER_REPORT_HEAP_HEAP_JSON_H
#define DECODER_REPORT_HEAP_HEAP_JSON_H

#include "decoder/analysis/heap/heap_findings.h"
#include "decoder/analysis/heap/heap_tree.h"

/* `totals`, and what they cover: `sampled`, `events_from_ns`, `resident`. */
void heap_json_totals(struct json *json, const struct heap_rows *rows);

/* `rows`, and `folded`. */
void heap_json_rows(struct json *json, const struct heap_rows *rows, size_t limit);

void heap_json_cost(struct json *json, const struct heap_profile *profile, const struct heap_cost *cost);

/* `sizes` and `lifetimes`. */
void heap_json_histograms(struct json *json, const struct heap_profile *profile);

void heap_json_timeline(struct json *json, const struct heap_profile *profile);

void heap_json_tree(struct json *json, const struct heap_tree *tree);

/* The elements of an array that is open. */
void heap_json_findings(struct json *json, const GArray *findings);

#endif
