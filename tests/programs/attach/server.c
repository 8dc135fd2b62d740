/* Sets itself up as its arguments say, prints 0, and then answers each order on its input with a number. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { BLOCKS = 1000, NOBODY = 65534, OLD_BYTES = 32 << 20, LONG_WRITE_SIZE = 4 << 20 };

static void *volatile cache[BLOCKS];
static void *volatile old_block;
static int serves_in_handler;
static pid_t worker;
static int worker_orders[2], worker_answers[2], long_write[2];

static void require(int holds)
{
    if (!holds)
        _exit(99);
}

static void work(void)
{
    for (int i = 0; i < BLOCKS; i++) {
        free(cache[i]);
        cache[i] = malloc(100); /* cached */
    }
}

static void lose(void)
{
    for (int i = 0; i < 50; i++)
        memset(malloc(4000), 1, 4000); /* lost */
}

static int rare(void)
{
    return 7; /* rare */
}

static void *churn(void *unused)
{
    for (unsigned i = 0;; i++) {
        char *block = realloc(calloc(1, 1 + i % 3000), 4000);
        require(block && block[0] == 0);
        free(block);
        if (i % 2000 == 0)
            require(usleep(100) == 0);
    }
    return unused;
}

static void *sleep_for_ever(void *unused)
{
    for (;;)
        require(nanosleep(&(struct timespec){3600, 0}, NULL) == 0);
    return unused;
}

/* It is asleep in the write, with part of it done, until the order "drain". */
static void *write_much(void *unused)
{
    static char bytes[LONG_WRITE_SIZE];
    require(write(long_write[1], bytes, sizeof bytes) == sizeof bytes);
    return unused;
}

static void drain(void)
{
    char bytes[4096];
    for (long left = LONG_WRITE_SIZE; left > 0;)
        left -= read(long_write[0], bytes, sizeof bytes);
}

static void *stream(void *unused)
{
    static char bytes[1 << 18];
    const struct iovec halves[] = {{bytes, sizeof bytes / 2}, {bytes, sizeof bytes / 2}};
    for (;;)
        require(write(long_write[1], bytes, sizeof bytes) == sizeof bytes &&
                writev(long_write[1], halves, 2) == sizeof bytes);
    return unused;
}

static void *drain_for_ever(void *unused)
{
    for (;;)
        drain();
    return unused;
}

static void *load(void *path)
{
    return dlopen(path, RTLD_NOW);
}

static void start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, function, argument) == 0);
}

/* Most sleep on. The others wake now and then, and so come up against whatever holds the sleepers. */
static void *wait_in_crowd(void *wakes)
{
    struct epoll_event event;
    for (int set = epoll_create1(0);; free(malloc(10)))
        require(epoll_wait(set, &event, 1, wakes ? 5 : -1) == 0);
    return wakes;
}

static void start_crowd(void)
{
    for (long i = 0; i < 150; i++)
        start_thread(wait_in_crowd, (void *)(long)(i % 10 == 0));
}

static void forbid(unsigned number)
{
    struct sock_filter program[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, program}) == 0);
}

static void start_worker(void)
{
    require(pipe(worker_orders) == 0 && pipe(worker_answers) == 0 && (worker = fork()) >= 0);
    if (worker)
        return;
    close(worker_orders[1]);
    for (char byte; read(worker_orders[0], &byte, 1) == 1; require(write(worker_answers[1], &byte, 1) == 1))
        work();
    _exit(0);
}

static void set_up(char *word)
{
    if (strcmp(word, "busy") == 0)
        start_thread(churn, NULL);
    else if (strcmp(word, "sleeper") == 0)
        start_thread(sleep_for_ever, NULL);
    else if (strcmp(word, "crowd") == 0)
        start_crowd();
    else if (strcmp(word, "old") == 0)
        old_block = memset(malloc(OLD_BYTES), 1, OLD_BYTES);
    else if (strcmp(word, "in-handler") == 0)
        serves_in_handler = 1;
    else if (strcmp(word, "writer") == 0)
        start_thread(write_much, NULL);
    else if (strcmp(word, "stream") == 0)
        start_thread(stream, NULL);
    else if (strcmp(word, "reader") == 0)
        start_thread(drain_for_ever, NULL);
    else if (strcmp(word, "worker") == 0)
        start_worker();
    else if (strcmp(word, "nobody") == 0)
        require(setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    else if (strcmp(word, "no-socketpair") == 0)
        forbid(SYS_socketpair);
    else if (strcmp(word, "no-prctl") == 0)
        forbid(SYS_prctl);
    else if (strcmp(word, "failed-dlopen") == 0)
        require(!dlopen("libnone.so", RTLD_NOW));
    else if (strncmp(word, "chroot=", 7) == 0)
        require(chroot(word + 7) == 0 && chdir("/") == 0);
    else if (strncmp(word, "load=", 5) == 0)
        start_thread(load, word + 5);
    else
        require(0);
}

static long status_of_child(const char *program)
{
    int status;
    pid_t child = fork();
    if (child == 0 && program)
        execl(program, program, "once", NULL);
    if (child == 0) {
        work();
        _exit(0);
    }
    return waitpid(child, &status, 0) == child ? status : -1;
}

/* Of the allocator's code, and of where the program's own calls lead. */
static long fingerprint(void)
{
    void *const functions[] = {malloc, free, calloc, realloc, dlsym(RTLD_DEFAULT, "fork"), mmap, close};
    unsigned long sum = 0;
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        sum = sum * 31 + (unsigned long)functions[i] + *(const unsigned long *)functions[i];
    return (long)(sum >> 1);
}

static long obey(const char *order, const char *program)
{
    char byte = 0;
    if (strcmp(order, "work\n") == 0)
        work();
    else if (strcmp(order, "lose\n") == 0)
        lose();
    else if (strcmp(order, "drain\n") == 0)
        drain();
    else if (strcmp(order, "forbid-getpid\n") == 0)
        forbid(SYS_getpid);
    else if (strcmp(order, "rare\n") == 0)
        return rare();
    else if (strcmp(order, "map\n") == 0)
        return mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED; /* mapped */
    else if (strcmp(order, "fork\n") == 0 || strcmp(order, "exec\n") == 0)
        return status_of_child(order[0] == 'e' ? program : NULL);
    else if (strcmp(order, "start-worker\n") == 0)
        start_worker();
    else if (strcmp(order, "worker\n") == 0)
        return write(worker_orders[1], &byte, 1) == 1 && read(worker_answers[0], &byte, 1) == 1 ? worker : -1;
    else if (strcmp(order, "fingerprint\n") == 0)
        return fingerprint();
    else if (strcmp(order, "dlerror\n") == 0)
        return dlerror() != NULL;
    return 0;
}

static const char *own_name;

static void serve(int number)
{
    (void)number;
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("0");
    for (char order[32]; fgets(order, sizeof order, stdin);)
        printf("%ld\n", obey(order, own_name));
    exit(ferror(stdin));
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], "once") == 0) {
        work();
        return 0;
    }
    require(pipe(long_write) == 0);
    for (int i = 1; i < count; i++)
        set_up(arguments[i]);
    own_name = arguments[0];
    signal(SIGUSR1, serve);
    if (serves_in_handler)
        kill(getpid(), SIGUSR1);
    serve(0);
}
