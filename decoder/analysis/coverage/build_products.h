/* Finds the objects, archives, libraries and programs that a project's builds have left on disk. */
#ifndef DECODER_ANALYSIS_COVERAGE_BUILD_PRODUCTS_H
#define DECODER_ANALYSIS_COVERAGE_BUILD_PRODUCTS_H

#include <glib.h>

/* Their paths, in order and each file once: those under the checkout, and under each build folder outside it
 * from which a recorded module came. The recorded modules themselves are left out. The caller unrefs it. */
GPtrArray *build_products_find(const char *checkout, const GPtrArray *module_paths);

#endif
