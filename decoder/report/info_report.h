/* The views of an inventory: `info` and `verify`. */
#ifndef DECODER_REPORT_INFO_REPORT_H
#define DECODER_REPORT_INFO_REPORT_H

#include "decoder/analysis/inventory.h"
#include "decoder/analysis/resident/running_processes.h"
#include "decoder/base/json.h"
#include "decoder/base/units.h"

/* At most `limit` processes and as many threads. */
void info_print(const struct inventory *inventory, const struct running_processes *running, size_t limit);
void info_print_json(const struct inventory *inventory, const struct running_processes *running,
                     size_t limit);

void verify_print(const struct inventory *inventory);
void verify_print_json(const struct inventory *inventory);

/* "exit 0", "SIGKILL", "exec", "running" or "unknown". */
struct short_text info_ending(const struct process *process);

/* The fields `ended`, `exit_status` and `signal`, inside an open object. */
void info_json_ending(struct json *json, const struct process *process);

#endif
