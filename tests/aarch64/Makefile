# make OUT=dir dir/NAME   builds one program, with a CC that compiles for aarch64

CC = gcc
FLAGS = -O2
COMPILE = $(CC) -std=gnu11 $(FLAGS) -g -Wall -Wextra -pthread -D_GNU_SOURCE -fno-builtin -I../.. -o $@ $^

# Bound at load, as glibc's lazy binding has wrong unwind rules.
$(OUT)/%: %.c
	$(COMPILE) -Wl,-z,now

$(OUT)/plain_walk.so: ../programs/stacks/plain_walk.c ../programs/stacks/stepwise_backtrace.c
	$(COMPILE) -shared -fPIC -lunwind
