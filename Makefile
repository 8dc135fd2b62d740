# make            build/libtrace.so and build/libtrace
# make unit       the cmocka programs, in build/unit/
# make fuzzers    the libFuzzer programs, in build/fuzz/fuzzers/
# SANITIZE=1      builds the command and the unit tests with ASan and UBSan; give it its own BUILD
# WERROR=-Werror  makes warnings errors, as CI does
#
# A folder with rules or libraries of its own has them in its build.mk.

VERSION := 1.0.0
BUILD ?= build
CFLAGS ?= -O2 -g
WERROR ?=

ifneq ($(filter-out clean uninstall,$(or $(MAKECMDGOALS),all)),)
UNMET := $(if $(filter grouped-target,$(.FEATURES)),$(shell scripts/check-versions $(CC) $(CPPFLAGS)),\
           make $(MAKE_VERSION) is too old (the least is 4.3))
$(if $(UNMET),$(error $(strip $(UNMET))))
endif

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules

# Of the folders that are named for a processor, only this one's are built, and a bare name includes from them.
PROCESSOR := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))
find_in = $(sort $(shell find $(1) $(patsubst %,-name % -prune -o,$(filter-out $(PROCESSOR),x86_64 aarch64)) \
                              \( $(2) \) -print 2>/dev/null))
sources_in = $(call find_in,$(1),-name '*.c' -o -name '*.S')
objects_of = $(patsubst %,$(BUILD)/objects/%.o,$(basename $(1)))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla $(WERROR)
COMMON_FLAGS := -std=gnu11 -D_GNU_SOURCE -DLIBTRACE_VERSION='"$(VERSION)"' -I. -I$(BUILD)/generated \
                $(addprefix -iquote ,$(call find_in,recorder preload decoder/ptrace,-name $(PROCESSOR))) $(WARNINGS)
SANITIZERS := $(if $(SANITIZE),-fsanitize=address -fsanitize=undefined \
                -fno-sanitize-recover=all -fno-omit-frame-pointer)

LIBRARY_FLAGS := -fPIC -fvisibility=hidden -ftls-model=initial-exec -fno-plt -fasynchronous-unwind-tables \
                 -ffunction-sections -fdata-sections -U_FORTIFY_SOURCE
LIBRARY_LIBS := -l:libzstd.a
# The second is for a test, and tests/build.mk says what it adds.
LIBRARIES := $(BUILD)/libtrace.so $(BUILD)/libtrace-failing.so
RECORDER_OBJECTS := $(call objects_of,$(call sources_in,recorder))
PRELOAD_OBJECTS := $(call objects_of,$(call sources_in,preload))

DECODER_PACKAGES := glib-2.0 libdw libelf libzstd zlib
DECODER_FLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(DECODER_PACKAGES))) -pthread $(SANITIZERS) \
                 -DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72
DECODER_LIBS := $(shell pkg-config --libs $(DECODER_PACKAGES)) -liberty -lm -pthread
# The command reads the files of every processor, so it has all of decoder/arch/.
DECODER_SOURCES := $(sort $(call sources_in,decoder) $(wildcard decoder/arch/*/*.c))
DECODER_OBJECTS := $(call objects_of,$(filter-out decoder/cli/main.c,$(DECODER_SOURCES)))

include $(call find_in,preload recorder decoder tests packaging,-name build.mk)

.PHONY: all clean generated lint-flags
all: $(BUILD)/libtrace.so $(BUILD)/libtrace

# A build.mk adds the headers that it generates to GENERATED.
generated: $(GENERATED)

lint-flags:
	@echo $(subst ",\",$(subst ',,$(COMMON_FLAGS))) $(DECODER_FLAGS) $(LINT_FLAGS)

clean:
	rm -rf $(BUILD)

$(BUILD)/objects/preload/%.o: SIDE_FLAGS = $(LIBRARY_FLAGS)
$(BUILD)/objects/recorder/%.o: SIDE_FLAGS = $(LIBRARY_FLAGS)
$(BUILD)/objects/decoder/%.o: SIDE_FLAGS = $(DECODER_FLAGS)
COMPILE = $(CC) $(COMMON_FLAGS) $(CPPFLAGS) $(CFLAGS) $(SIDE_FLAGS) $(FILE_FLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/objects/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/objects/%.o: %.S
	@mkdir -p $(@D)
	$(COMPILE)

# Initialised first, so that allocators are diverted before even a .preinit_array calls them.
# Bound at load: a lazy lookup inside a hook would take the loader's lock and several KiB of stack.
$(LIBRARIES): $(PRELOAD_OBJECTS) $(RECORDER_OBJECTS) $(BUILD)/generated/exports.map
	$(CC) $(CFLAGS) -shared -o $@ $(filter %.o,$^) $(LIBRARY_LIBS) -Wl,-soname,libtrace.so \
	    -Wl,--version-script=$(BUILD)/generated/exports.map,--exclude-libs,ALL,--gc-sections \
	    -Wl,--build-id,-z,now,-z,defs,-z,nodelete,-z,initfirst,-z,noexecstack $(LDFLAGS)

$(BUILD)/decoder.a: $(DECODER_OBJECTS)
$(BUILD)/recorder.a: $(RECORDER_OBJECTS)
$(BUILD)/preload.a: $(filter-out $(BUILD)/objects/preload/hooks/%,$(PRELOAD_OBJECTS))
$(BUILD)/%.a:
	@rm -f $@
	$(AR) rcsT $@ $^

$(BUILD)/libtrace: $(BUILD)/objects/decoder/cli/main.o $(DECODER_OBJECTS)
	$(CC) $(CFLAGS) $(SANITIZERS) -o $@ $^ $(DECODER_LIBS) $(LDFLAGS)

-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
