# Each tests/unit/<side>/test_*.c is one cmocka program; other files in the folder are shared by them.
# Each tests/fuzz/fuzz_*.c is one libFuzzer program.

unit_programs = $(patsubst tests/%.c,$(BUILD)/%,$(wildcard tests/unit/$(1)/test_*.c))
unit_support = $(call objects_of,$(filter-out tests/unit/$(1)/test_%,$(wildcard tests/unit/$(1)/*.c)))
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzzers/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SUPPORT := $(call objects_of,$(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c)))

.PHONY: unit decoder-unit fuzzers fuzz-programs
decoder-unit: $(call unit_programs,decoder)
unit: decoder-unit $(call unit_programs,recorder)

$(BUILD)/objects/tests/%.o: SIDE_FLAGS = $(DECODER_FLAGS)

$(BUILD)/unit/decoder/%: $(BUILD)/objects/tests/unit/decoder/%.o $(call unit_support,decoder) $(BUILD)/decoder.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZERS) -o $@ $^ -lcmocka $(DECODER_LIBS) $(TEST_LIBS) $(LDFLAGS)

$(BUILD)/unit/recorder/%: $(BUILD)/objects/tests/unit/recorder/%.o $(call unit_support,recorder) \
                          $(BUILD)/preload.a $(BUILD)/recorder.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZERS) -o $@ $^ -lcmocka $(LIBRARY_LIBS) $(TEST_LIBS) -pthread $(LDFLAGS)

fuzzers:
	$(MAKE) fuzz-programs CC=clang BUILD=$(BUILD)/fuzz SANITIZE=1 \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION'

fuzz-programs: $(FUZZERS)

$(BUILD)/fuzzers/%: $(BUILD)/objects/tests/fuzz/%.o $(FUZZ_SUPPORT) $(BUILD)/decoder.a $(BUILD)/preload.a \
                    $(BUILD)/recorder.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZERS) -fsanitize=fuzzer -o $@ $^ $(DECODER_LIBS) $(TEST_LIBS) $(LDFLAGS)
