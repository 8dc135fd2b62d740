#include "decoder/symbols/frame.h"

void frame_json(struct json *json, const struct frame *frame)
{
    json_string(json, "function", frame->function);
    json_string(json, "file", frame->file);
    json_unsigned_or_null(json, "line", frame->line);
    json_unsigned_or_null(json, "column", frame->column);
    json_string(json, "module", frame->module);
}
