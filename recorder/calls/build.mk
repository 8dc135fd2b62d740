# The stubs save vector registers only around call_events.c.
$(addprefix $(BUILD)/objects/recorder/calls/,call_stack.o call_writer.o): FILE_FLAGS = -mgeneral-regs-only -mcrc32
