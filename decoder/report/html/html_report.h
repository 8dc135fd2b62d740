/* One self-contained page with a view of each kind that was recorded. Whatever came from the target is in
 * the page as JSON alone, and its script only ever makes text nodes of it. */
#ifndef DECODER_REPORT_HTML_HTML_REPORT_H
#define DECODER_REPORT_HTML_HTML_REPORT_H

#include <stdio.h>

#include "decoder/report/html/page_contents.h"

void html_report_write(const struct page_contents *contents, FILE *out);

#endif
