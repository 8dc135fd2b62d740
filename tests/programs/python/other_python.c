/* Has the names of a Python, says that it is VERSION, and has none of its structures. */
#include <stdlib.h>

#ifndef VERSION
#define VERSION "3.15.0"
#endif

char _PyRuntime[4096], PyCode_Type[512], PyUnicode_Type[512]; // NOLINT(bugprone-reserved-identifier)

#define NEVER_CALLED(name) \
    void name(void);       \
    void name(void)        \
    {                      \
        abort();           \
    }

NEVER_CALLED(Py_IsInitialized)
NEVER_CALLED(PyMem_GetAllocator)
NEVER_CALLED(PyMem_SetAllocator)
NEVER_CALLED(PyObject_GetArenaAllocator)
NEVER_CALLED(PyObject_SetArenaAllocator)
NEVER_CALLED(_PyMem_GetCurrentAllocatorName)
NEVER_CALLED(PyGILState_GetThisThreadState)
NEVER_CALLED(PyThreadState_GetUnchecked)
NEVER_CALLED(PyEval_GetGlobals)
NEVER_CALLED(PyCode_Addr2Line)
NEVER_CALLED(_PyEval_EvalFrameDefault)

const char *Py_GetVersion(void);
const char *Py_GetVersion(void)
{
    return VERSION;
}

void PyConfig_Clear(void *config);
void PyConfig_Clear(void *config)
{
    free(config);
}

int main(void)
{
    PyConfig_Clear(NULL);
    free(malloc(123456)); /* native */
    return 0;
}
