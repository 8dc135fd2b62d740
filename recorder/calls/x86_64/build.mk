# The stubs save vector registers only around call_events.c. Without optimisation, clang would call memset.
WITHOUT_VECTORS := call_deferral call_stack call_summary call_writer open_ended slowest_calls untimed_slots
$(WITHOUT_VECTORS:%=$(BUILD)/objects/recorder/calls/%.o): FILE_FLAGS = -O2 -mno-sse -mno-mmx -mcrc32

$(BUILD)/generated/call_offsets.h: recorder/calls/x86_64/call_offsets.in
	@mkdir -p $(@D) $(BUILD)/objects
	$(CC) $(COMMON_FLAGS) $(CPPFLAGS) -MMD -MP -MT $@ -MF $(BUILD)/objects/call_offsets.d -x c -S -o $@.s $<
	sed -n 's/.*"\(define ASM_.*\)"/#\1/p' $@.s > $@

$(call objects_of,$(wildcard recorder/calls/x86_64/*.S preload/hooks/calls/x86_64/*.S)): $(BUILD)/generated/call_offsets.h
