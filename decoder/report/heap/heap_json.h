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

/* `breakdown`, of the resident size. `rows` are by line. */
void heap_json_breakdown(struct json *json, const struct heap_rows *rows, size_t limit);

/* `frames`, and the thread or process that the row is of. */
void heap_json_row_name(struct json *json, const struct heap_rows *rows, const struct heap_row *row);

/* The figures that scans for leaks give, and `scans`. */
void heap_json_reach(struct json *json, const struct heap_cost *cost);
void heap_json_scans(struct json *json, const struct heap_reach *reach);

/* `sizes` and `lifetimes`. */
void heap_json_histograms(struct json *json, const struct heap_profile *profile);

void heap_json_timeline(struct json *json, const struct heap_profile *profile);

void heap_json_tree(struct json *json, const struct heap_tree *tree);

/* `kind`, `warning`, `text` and `frames`, whose elements `write_frame` writes. */
typedef void frame_writer(void *context, const struct frame *frame);
void heap_json_finding(struct json *json, const struct finding *finding, frame_writer *write_frame,
                       void *context);

/* The elements of an array that is open. */
void heap_json_findings(struct json *json, const GArray *findings);

#endif
