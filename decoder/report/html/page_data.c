#include "decoder/report/html/page_data.h"

void page_note_pruned(struct page *page, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_ptr_array_add(page->pruned, g_strdup_vprintf(format, values));
    va_end(values);
}
