/* Coverage by folder, as a table on stdout and as JSON. */
#ifndef DECODER_REPORT_COVERAGE_FOLDER_REPORT_H
#define DECODER_REPORT_COVERAGE_FOLDER_REPORT_H

#include "decoder/analysis/coverage/coverage_profile.h"
#include "decoder/base/json.h"

/* Where there are more folders than `limit`, the deepest are left out. */
void folder_report_print(const struct coverage_profile *profile, size_t limit);

/* The same for a project with several folders, and else nothing. */
void folder_report_print_brief(const struct coverage_profile *profile);

/* The field "folders", inside an open object. */
void folder_report_json(struct json *json, const struct coverage_profile *profile);

#endif
