# The stubs save vector registers only around call_events.c. Without optimisation, clang would call memset.
$(addprefix $(BUILD)/objects/recorder/calls/,call_deferral.o call_stack.o call_summary.o call_writer.o slowest_calls.o): FILE_FLAGS = -O2 -mno-sse -mno-mmx -mcrc32

$(BUILD)/generated/call_offsets.h: recorder/calls/x86_64/call_offsets.in
	@mkdir -p $(@D) $(BUILD)/objects
	$(CC) $(COMMON_FLAGS) $(CPPFLAGS) -MMD -MP -MT $@ -MF $(BUILD)/objects/call_offsets.d -x c -S -o $@.s $<
	sed -n 's/.*"\(define ASM_.*\)"/#\1/p' $@.s > $@

$(BUILD)/objects/recorder/calls/x86_64/call_stubs.o $(BUILD)/objects/recorder/calls/x86_64/value_stubs.o $(BUILD)/objects/preload/hooks/calls/x86_64/instrumented.o: $(BUILD)/generated/call_offsets.h

$(BUILD)/objects/recorder/calls/open_ended.o: FILE_FLAGS = -O2 -mno-sse -mno-mmx
$(BUILD)/objects/recorder/calls/x86_64/call_site_stubs.o: $(BUILD)/generated/call_offsets.h
