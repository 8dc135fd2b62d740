/* What recording_collect gathers for scripts. A part that is NULL is not wanted. */
#ifndef DECODER_READ_SCRIPTS_SCRIPT_COLLECTION_H
#define DECODER_READ_SCRIPTS_SCRIPT_COLLECTION_H

#include <glib.h>

struct script_collection {
    GPtrArray *functions;    /* struct script_function_counts * */
    GHashTable *by_position; /* "source\nline\nfirst line\nline count" -> one of `functions` */
    GArray *traces;          /* struct trace_event */
};

#endif
