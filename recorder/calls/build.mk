# The parts of libiberty that demangler.c calls, as one object whose allocations go to that file.
DEMANGLERS := cplus_demangle_v3_callback rust_demangle_callback
RECORDER_OBJECTS += $(BUILD)/objects/recorder/calls/libiberty.o

$(BUILD)/objects/recorder/calls/libiberty.o: $(shell $(CC) -print-file-name=libiberty.a)
	@mkdir -p $(@D)
	$(CC) -r -nostdlib -o $@ $(DEMANGLERS:%=-Wl,-u,%) $<
	$(shell $(CC) -print-prog-name=objcopy) $(foreach name,malloc realloc free,--redefine-sym $(name)=demangler_$(name)) \
	    $(DEMANGLERS:%=--keep-global-symbol=%) $@
