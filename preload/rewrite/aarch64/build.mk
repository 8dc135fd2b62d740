# The rest of preload/rewrite is for x86-64. This folder implements its public headers in its place.
PORTABLE_REWRITER := $(addprefix $(BUILD)/objects/preload/rewrite/,aarch64/% selection/% memory/code_memory.o \
                       installed/synthetic_fde.o)
PRELOAD_OBJECTS := $(filter-out $(BUILD)/objects/preload/rewrite/%,$(PRELOAD_OBJECTS)) \
                   $(filter $(PORTABLE_REWRITER),$(PRELOAD_OBJECTS))
