/* zstd calls these two if the process has them anywhere. A target that traces its own zstd must not see ours.
 */

unsigned long long ZSTD_trace_compress_begin(const void *context);
void ZSTD_trace_compress_end(unsigned long long trace, const void *details);

/* 0 turns tracing off. */
unsigned long long ZSTD_trace_compress_begin(const void *context)
{
    (void)context;
    return 0;
}

void ZSTD_trace_compress_end(unsigned long long trace, const void *details)
{
    (void)trace, (void)details;
}
