/* Tells the reports what went wrong, where recording can go on. */
#ifndef RECORDER_STORE_PROBLEMS_H
#define RECORDER_STORE_PROBLEMS_H

#include <stdbool.h>

/* A sentence for the reports' `problems`. A loss makes them incomplete. */
void problem_note(bool is_loss, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
