# Each test_*.c under tests/unit/<folder> is one cmocka program; the folder's other files are shared by them.
# Each tests/fuzz/fuzz_*.c is one libFuzzer program.

unit_programs = $(patsubst tests/%.c,$(BUILD)/%,$(call find_in,tests/unit/$(1),-name 'test_*.c'))
unit_support = $(call objects_of,$(call find_in,tests/unit/$(1),-name '*.[cS]' ! -name 'test_*'))
FUZZERS := $(patsubst tests/fuzz/%.c,$(BUILD)/fuzzers/%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SUPPORT := $(call objects_of,$(filter-out tests/fuzz/fuzz_%,$(wildcard tests/fuzz/*.c)))

.PHONY: unit decoder-unit fuzzers fuzz-programs
decoder-unit: $(call unit_programs,decoder)
unit: decoder-unit $(call unit_programs,recorder) $(call unit_programs,round_trip)

$(BUILD)/objects/tests/%.o: SIDE_FLAGS = $(DECODER_FLAGS)

$(BUILD)/unit/decoder/%: $(BUILD)/objects/tests/unit/decoder/%.o $(call unit_support,decoder) $(BUILD)/decoder.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZERS) -o $@ $^ -lcmocka $(DECODER_LIBS) $(TEST_LIBS) $(LDFLAGS)

$(BUILD)/unit/recorder/%: $(BUILD)/objects/tests/unit/recorder/%.o $(call unit_support,recorder) \
                          $(BUILD)/preload.a $(BUILD)/recorder.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZERS) -o $@ $^ -lcmocka $(LIBRARY_LIBS) $(TEST_LIBS) -pthread $(LDFLAGS)

$(BUILD)/unit/round_trip/%: $(BUILD)/objects/tests/unit/round_trip/%.o $(call unit_support,round_trip) \
                            $(BUILD)/decoder.a $(BUILD)/preload.a $(BUILD)/recorder.a
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZERS) -o $@ $(filter %.o,$^) $(filter %.a,$^) -lcmocka $(DECODER_LIBS) $(TEST_LIBS) $(LDFLAGS)

# The library's own objects and link command, with its allocations going through failing_allocator.c.
FAILING_ALLOCATOR := $(call objects_of,tests/fault_injection/failing_allocator.c)
FAILING_FUNCTIONS := memory_allocate memory_map_pages memory_copy_text os_map_from_system os_system_call
$(FAILING_ALLOCATOR): SIDE_FLAGS = $(LIBRARY_FLAGS)
unit: $(BUILD)/libtrace-failing.so
$(BUILD)/libtrace-failing.so: $(FAILING_ALLOCATOR)
$(BUILD)/libtrace-failing.so: LIBRARY_LIBS += $(FAILING_FUNCTIONS:%=-Wl,--wrap=%)

fuzzers:
	$(MAKE) fuzz-programs CC=clang BUILD=$(BUILD)/fuzz SANITIZE=1 \
	    CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION'

fuzz-programs: $(FUZZERS)

$(BUILD)/fuzzers/%: $(BUILD)/objects/tests/fuzz/%.o $(FUZZ_SUPPORT) $(BUILD)/decoder.a $(BUILD)/preload.a \
                    $(BUILD)/recorder.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZERS) -fsanitize=fuzzer -o $@ $^ $(DECODER_LIBS) $(TEST_LIBS) $(LDFLAGS)
