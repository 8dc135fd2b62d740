/* The analysis, for a few functions at a time: one that is about to run, and those that it is tied to. What
 * they tell of other functions is known before they run, which is soon enough. */
#ifndef PRELOAD_REWRITE_ANALYSIS_ON_DEMAND_H
#define PRELOAD_REWRITE_ANALYSIS_ON_DEMAND_H

#include "preload/rewrite/analysis/analysis.h"

/* A function that was analysed earlier, and has turned out to be unsafe. */
struct late_refusal {
    uint32_t function;
    enum refusal refusal;
};

struct on_demand {
    struct program program;
    LIST(struct reference) from_data; /* in a list for each function, linked by `from` */
    LIST(uint32_t) first_from_data;   /* by function */
    LIST(struct late_refusal) late_refusals;
};

/* Finds the functions, and what the module's data says of them. Reads next to no code. */
bool on_demand_begin(struct on_demand *analysis);
void on_demand_deinit(struct on_demand *analysis);

/* Whether a function may be entered other than at its start, or is refused, so that it cannot wait. */
bool on_demand_is_urgent(const struct on_demand *analysis, const struct function *function);

/* Leaves the blocks of the functions that it took in `program`, for FOR_EACH_FUNCTION, until
 * on_demand_forget. False if memory ran out; nothing more can be analysed then. */
bool on_demand_analyse(struct on_demand *analysis, struct function *function);
void on_demand_forget(struct on_demand *analysis);

/* In a forked child: undoes an on_demand_analyse that was cut off at an unknown point. */
void on_demand_abandon(struct on_demand *analysis);

#endif
