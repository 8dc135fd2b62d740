# For the CRC32C instruction.
COMMON_FLAGS += -msse4.2
