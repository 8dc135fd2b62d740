/* As a library, says that it is a SpiderMonkey of some VERSION, and has nothing else. */
#ifndef VERSION
#define VERSION "115.1.0"
#endif

const char *version(void) __asm__("_Z27JS_GetImplementationVersionv");

const char *version(void)
{
    return "JavaScript-C" VERSION;
}
