#include "decoder/cli/coverage_flags.h"

const struct flag coverage_flags[] = {
    {"tag", FLAG_CHOICE, COVERAGE_TAG_WORDS,
     "Count a line's statements, call sites or function entries (default: statement)", 0},
    {"line-rule", FLAG_CHOICE, "max|first",
     "Count the statement that ran most, or the line's first (default: max)", 0},
    {"include", FLAG_LIST, "GLOB", "Only the source files that match, system headers too", 0},
    {"exclude", FLAG_LIST, "GLOB", "Leave out the source files that match", 0},
    {"system-headers", FLAG_SWITCH, NULL, "Also show system headers and fetched packages", 0},
    {"ignore-markers", FLAG_SWITCH, NULL, "Also count what LCOV_EXCL_ and GCOVR_EXCL_ comments leave out", 0},
    {"source-map", FLAG_LIST, "OLD=NEW", "Sources that were built in folder OLD are now in NEW", 0},
    {0},
};

bool coverage_flags_read(const struct arguments *arguments, struct coverage_options *options,
                         struct error *error)
{
    *options = (struct coverage_options){
        .tag = arguments_number(arguments, "tag", COVERAGE_STATEMENTS),
        .line_rule = arguments_number(arguments, "line-rule", LINE_RULE_MAX),
        .include = arguments_list(arguments, "include"),
        .exclude = arguments_list(arguments, "exclude"),
        .source_maps = arguments_list(arguments, "source-map"),
        .ignores_markers = arguments_has(arguments, "ignore-markers"),
        .system_headers = arguments_has(arguments, "system-headers"),
    };
    for (const char *const *map = options->source_maps; *map; map++) {
        if (!strchr(*map, '='))
            return error_set(error, "--source-map %s: give two folders as OLD=NEW", *map);
    }
    return true;
}
