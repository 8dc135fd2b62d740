/* Calls one by one. Both stream the recording. */
#ifndef DECODER_REPORT_CALLS_CALLS_REPLAY_H
#define DECODER_REPORT_CALLS_CALLS_REPLAY_H

#include "decoder/analysis/calls/call_replay.h"
#include "decoder/base/json.h"

/* One thread after another. */
void calls_print_replay(struct recording *recording, struct symbols *symbols,
                        const struct replay_options *options);

/* The field "replay": each call once, when it ends, and each event. */
void calls_json_replay(struct json *json, struct recording *recording, struct symbols *symbols,
                       const struct replay_options *options);

/* The fields of a mark or of a program's event: "name", or "type" if it has one, "payload" and "payload_hex".
 */
void calls_json_event(struct json *json, const struct event *event);

/* The field "arguments" as plain numbers, if XRay logged any. */
void calls_json_arguments(struct json *json, const struct replay_step *step);

/* For a call that has ended: its named "arguments" and "result", and its waits, where it has them. */
void calls_json_outcome(struct json *json, const struct replay_step *step, struct symbols *symbols);

#endif
