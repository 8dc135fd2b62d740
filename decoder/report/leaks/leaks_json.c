#include "decoder/report/heap/heap_json.h"
#include "decoder/report/leaks/leaks_report.h"

static void json_root(struct json *json, const struct heap_profile *profile, const struct leak_root *root)
{
    json_begin_object(json, NULL);
    json_string(json, "kind", leak_root_kind_name(root->kind));
    json_string(json, "name", leak_root_name(profile, root));
    json_string(json, "module", root->module ? root->module->path : NULL);
    json_unsigned_or_null(json, "tid", root->tid);
    json_begin_array(json, "frames");
    json_end_array(json);
    json_end_object(json);
}

static void json_step(struct json *json, const struct heap_rows *rows, const struct holder_step *step)
{
    json_begin_object(json, NULL);
    json_string(json, "kind", "block");
    json_null(json, "name");
    json_begin_array(json, "frames");
    if (step->stack) {
        json_begin_object(json, NULL);
        frame_json(json, frame_walk_frame(rows->profile, leak_step_walk(rows, step)));
        json_end_object(json);
    }
    json_end_array(json);
    json_bool(json, "more_follow", step->precedes_gap);
    json_end_object(json);
}

static void json_held_by(struct json *json, const struct heap_rows *rows, const struct heap_row *row)
{
    const struct site_reach *holder = leak_row_holder(rows, row);
    json_begin_array(json, "held_by");
    if (holder)
        json_root(json, rows->profile, &holder->root);
    for (unsigned index = 0; holder && index < holder->steps->len; index++)
        json_step(json, rows, &g_array_index(holder->steps, struct holder_step, index));
    json_end_array(json);
}

static void json_freed_at(struct json *json, const struct heap_rows *rows, const struct heap_row *row)
{
    g_autoptr(GArray) places = leak_row_freed_at(rows, row);
    json_begin_array(json, "freed_at");
    for (unsigned index = 0; index < places->len; index++) {
        json_begin_object(json, NULL);
        frame_json(json, g_array_index(places, struct free_place, index).frame);
        json_unsigned(json, "blocks",
                      (uint64_t)(g_array_index(places, struct free_place, index).blocks + 0.5));
        json_end_object(json);
    }
    json_end_array(json);
}

static void json_row(struct json *json, const struct heap_rows *rows, const struct heap_row *row)
{
    const struct frame *owner = leak_row_owner(rows, row);
    json_begin_object(json, NULL);
    heap_json_row_name(json, rows, row);
    heap_json_reach(json, &row->cost);
    json_double(json, "growth", row->growth.per_second);
    json_bool(json, "pool", heap_row_is_pool(rows, row));
    json_held_by(json, rows, row);
    json_freed_at(json, rows, row);
    if (owner) {
        json_begin_object(json, "lost_with");
        frame_json(json, owner);
        json_end_object(json);
    } else {
        json_null(json, "lost_with");
    }
    json_end_object(json);
}

void leaks_json(struct json *json, const struct heap_rows *rows, size_t limit)
{
    json_begin_object(json, "totals");
    heap_json_reach(json, &rows->profile->totals);
    json_end_object(json);
    json_bool(json, "estimated", rows->profile->sample_interval > 0);
    heap_json_scans(json, rows->profile->reach);
    json_begin_array(json, "rows");
    for (const struct heap_row *row = rows->items; limit > 0 && row < rows->items + rows->count; row++) {
        if (row->cost.lost_blocks + row->cost.indirect_blocks + row->cost.held_blocks > 0) {
            json_row(json, rows, row);
            limit--;
        }
    }
    json_end_array(json);
}
