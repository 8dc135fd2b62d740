# For the CRC32C instructions. Outlined atomics would have libgcc call the C library from a constructor.
COMMON_FLAGS += -march=armv8-a+crc -mno-outline-atomics

# So that both processors' commands read text, and round figures, alike.
COMMON_FLAGS += -fsigned-char -ffp-contract=off
