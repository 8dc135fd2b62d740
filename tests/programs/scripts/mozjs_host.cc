/* Embeds SpiderMonkey. Its script allocates through native functions in three threads, in a forked child,
 * from a callback and from a signal handler. The host also allocates during collections. */
#include <atomic>
#include <dlfcn.h>
#include <js/CompilationAndEvaluation.h>
#include <js/Initialization.h>
#include <js/SourceText.h>
#include <jsapi.h>
#include <signal.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

static const char script[] = "function work(size) {\n"
                             "  for (let i = 0; i < 3000; i++) callBack(function called() {\n"
                             "    take(size);\n"
                             "  });\n"
                             "  collect();\n"
                             "}\n"
                             "work(size);\n"
                             "if (size === 7001) {\n"
                             "  interrupt();\n"
                             "  let isChild = false;\n"
                             "  do take(7004); while (!isChild && (isChild = fork()));\n"
                             "  if (isChild) leave();\n"
                             "}\n";

static void *volatile block;

static std::atomic<int> frame_count;

/* The engine prints its own walk of the stack through this, which here counts its frames, and can garble
 * them. */
size_t fwrite(const void *text, size_t size, size_t count, FILE *stream)
{
    static const auto next = reinterpret_cast<decltype(&fwrite)>(dlsym(RTLD_NEXT, "fwrite"));
    bool starts_frame = size * count == 1 && *static_cast<const char *>(text) == '#';
    frame_count += starts_frame;
    if (starts_frame && getenv("GARBLE"))
        next("# 10 ", 1, 5, stream);
    return next(text, size, count, stream);
}

static void allocate(size_t size)
{
    void *made = malloc(size);
    block = made;
    free(made);
}

static bool take(JSContext *, unsigned count, JS::Value *values)
{
    JS::CallArgs arguments = JS::CallArgsFromVp(count, values);
    allocate(arguments[0].toInt32());
    arguments.rval().setUndefined();
    return true;
}

static bool call_back(JSContext *context, unsigned count, JS::Value *values)
{
    JS::CallArgs arguments = JS::CallArgsFromVp(count, values);
    return JS_CallFunctionValue(context, nullptr, arguments[0], JS::HandleValueArray::empty(),
                                arguments.rval());
}

static bool collect(JSContext *context, unsigned, JS::Value *)
{
    JS::PrepareForFullGC(context);
    JS::NonIncrementalGC(context, JS::GCOptions::Shrink, JS::GCReason::API);
    return true;
}

static bool interrupt(JSContext *, unsigned, JS::Value *)
{
    signal(SIGUSR1, [](int) { allocate(7006); });
    return raise(SIGUSR1) == 0;
}

/* True in the child, for which the parent waits. */
static bool fork_here(JSContext *, unsigned count, JS::Value *values)
{
    int status = 0;
    pid_t child = fork();
    JS::CallArgsFromVp(count, values).rval().setBoolean(child == 0);
    return child == 0 || (waitpid(child, &status, 0) == child && status == 0);
}

static bool leave(JSContext *, unsigned, JS::Value *)
{
    _exit(0);
}

static void trace_roots(JSTracer *, void *)
{
    allocate(7005);
}

static const JSFunctionSpec functions[] = {JS_FN("take", take, 1, 0),
                                           JS_FN("callBack", call_back, 1, 0),
                                           JS_FN("collect", collect, 0, 0),
                                           JS_FN("interrupt", interrupt, 0, 0),
                                           JS_FN("fork", fork_here, 0, 0),
                                           JS_FN("leave", leave, 0, 0),
                                           JS_FS_END};

static bool evaluate(JSContext *context, int size)
{
    static const JSClass global_class = {"Global", JSCLASS_GLOBAL_FLAGS, &JS::DefaultGlobalClassOps};
    JS::RootedObject global(context, JS_NewGlobalObject(context, &global_class, nullptr,
                                                        JS::FireOnNewGlobalHook, JS::RealmOptions()));
    JSAutoRealm realm(context, global);
    JS::CompileOptions options(context);
    options.setFileAndLine("two\nlines.js", 1);
    JS::SourceText<mozilla::Utf8Unit> text;
    JS::RootedValue result(context);
    return JS_DefineFunctions(context, global, functions) &&
           JS_DefineProperty(context, global, "size", size, 0) &&
           text.init(context, script, sizeof script - 1, JS::SourceOwnership::Borrowed) &&
           JS::Evaluate(context, options, text, &result);
}

static JSContext *new_context(JSRuntime *parent)
{
    JSContext *context = JS_NewContext(JS::DefaultHeapMaxBytes, parent);
    if (!context || !JS::InitSelfHostedCode(context) ||
        !JS_AddExtraGCRootsTracer(context, trace_roots, nullptr))
        exit(1);
    return context;
}

static void run_worker(JSRuntime *parent, int size)
{
    JSContext *context = new_context(parent);
    if (!evaluate(context, size))
        exit(1);
    JS_DestroyContext(context);
}

int main()
{
    if (!JS_Init())
        return 1;
    JSContext *context = new_context(nullptr);
    std::thread first(run_worker, JS_GetRuntime(context), 7002),
        second(run_worker, JS_GetRuntime(context), 7002);
    first.join();
    second.join();
    bool is_done = evaluate(context, 7001);
    JS_DestroyContext(context);
    JS_ShutDown();
    printf("%d\n", frame_count.load());
    return !is_done;
}
