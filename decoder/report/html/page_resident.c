#include "decoder/report/heap/resident_report.h"
#include "decoder/report/html/page_data.h"

enum { PINNING_LINES = 100 };

void page_write_resident(struct page *page)
{
    const struct heap_results *heap = &page->scope->profiles.heap;
    struct json *json = &page->json;
    if (!heap->profile || !heap->profile->breakdowns) {
        json_null(json, "resident");
        return;
    }
    json_begin_object(json, "resident");
    resident_json_breakdown(json, heap->profile, heap->folding, PINNING_LINES, page_write_frame_element,
                            page);
    if (heap_resident_breakdown(heap->profile)) {
        json_begin_array(json, "meanings");
        for (enum resident_part part = 0; part < PART_COUNT; part++)
            json_string(json, NULL, resident_part_words[part].meaning);
        json_end_array(json);
    } else {
        json_string(json, "whyUnmeasured", heap_resident_why_unmeasured(heap->profile));
    }
    json_end_object(json);
}
