# For test_first_tier.c: the shipped assembly, with a clock that the test sets and without the later tiers.
FIRST_TIER := $(addprefix $(BUILD)/objects/tests/first_tier/,stubs.o hooks.o)
$(FIRST_TIER): SIDE_FLAGS = -D'rdtsc=mov first_tier_ticks(%rip), %eax; mov first_tier_ticks + 4(%rip), %edx' \
    -Dcall_writer_try_stub=first_tier_decline -Dcall_events_record_instrumented=first_tier_decline
$(firstword $(FIRST_TIER)): recorder/calls/x86_64/call_stubs.S $(BUILD)/generated/call_offsets.h
	@mkdir -p $(@D)
	$(COMPILE)
$(lastword $(FIRST_TIER)): preload/hooks/calls/x86_64/instrumented.S $(BUILD)/generated/call_offsets.h
	@mkdir -p $(@D)
	$(COMPILE)
$(BUILD)/unit/round_trip/x86_64/test_first_tier: $(FIRST_TIER)
