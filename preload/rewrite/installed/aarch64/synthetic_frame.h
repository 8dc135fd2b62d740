/* This processor's part of a synthetic FDE. */
#ifndef PRELOAD_REWRITE_INSTALLED_AARCH64_SYNTHETIC_FRAME_H
#define PRELOAD_REWRITE_INSTALLED_AARCH64_SYNTHETIC_FRAME_H

/* As in probe_entry.S. The column of x30 is taken, as a leaf has its own return address there. */
enum { SYNTHETIC_RETURN_COLUMN = 17 };

/* A stub has pushed x16 and x30. DW_CFA_expression x30: breg31 8. */
#define SYNTHETIC_SHIFTED_RULES "\x10\x1e\x02\x8f\x08"

#endif
