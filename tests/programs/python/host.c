/* Embeds Python, and starts it twice. Its script calls the host, which calls the script. Then it lends its
 * thread's state to another thread, and allocates while that one runs a script. */
#include <Python.h>
#include <pthread.h>
#include <semaphore.h>

static const char script[] = "import host\n"
                             "def inner(size):\n"
                             "    return bytes(size)\n"
                             "def outer(size):\n"
                             "    return host.relay(inner, size)\n";

static sem_t has_paused, may_go_on;

static PyObject *relay(PyObject *module, PyObject *arguments)
{
    (void)module;
    PyObject *function = PyTuple_GetItem(arguments, 0), *size = PyTuple_GetItem(arguments, 1);
    free(malloc(PyLong_AsSize_t(size) + 5000));                /* in the host */
    return PyObject_CallFunctionObjArgs(function, size, NULL); /* calls back */
}

static PyObject *pause_script(PyObject *module, PyObject *arguments)
{
    (void)module, (void)arguments;
    sem_post(&has_paused);
    sem_wait(&may_go_on);
    Py_RETURN_NONE;
}

static PyObject *make_module(void)
{
    static PyMethodDef methods[] = {
        {"relay", relay, METH_VARARGS, NULL}, {"pause", pause_script, METH_NOARGS, NULL}, {0}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, .m_name = "host", .m_methods = methods};
    return PyModuleDef_Init(&module);
}

static void *borrow(void *state)
{
    PyEval_RestoreThread(state);
    PyRun_SimpleString("import host; host.pause()");
    return PyEval_SaveThread();
}

static void lend(void)
{
    PyThreadState *state = PyEval_SaveThread();
    pthread_t thread;
    pthread_create(&thread, NULL, borrow, state);
    sem_wait(&has_paused);
    free(malloc(640000)); /* while it is lent */
    sem_post(&may_go_on);
    pthread_join(thread, NULL);
    PyEval_RestoreThread(state);
}

static void start_and_run(int size)
{
    PyImport_AppendInittab("host", make_module);
    Py_Initialize();
    PyObject *code = Py_CompileString(script, "/embedded/script.py", Py_file_input);
    /* Naming the type gives the executable its own copy of it. */
    if (!PyCode_Check(code))
        abort();
    PyObject *module = PyImport_ExecCodeModule("script", code);
    Py_DECREF(PyObject_CallMethod(module, "outer", "i", size)); /* runs the script */
    Py_DECREF(module);
    Py_DECREF(code);
}

int main(void)
{
    sem_init(&has_paused, 0, 0);
    sem_init(&may_go_on, 0, 0);
    start_and_run(600000);
    Py_Finalize();
    start_and_run(620000);
    lend();
    _exit(0);
}
