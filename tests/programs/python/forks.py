"""Each way to start a worker has one allocate a block of its own size."""
import multiprocessing
import os
import threading


def work(size):
    return len(bytes(size))  # in a worker


def spin():
    while not done.is_set():
        work(100)


if __name__ == "__main__":
    for size, method in (800000, "fork"), (810000, "spawn"), (820000, "forkserver"):
        worker = multiprocessing.get_context(method).Process(target=work, args=(size,))
        worker.start()
        worker.join()
    done = threading.Event()
    threading.Thread(target=spin).start()
    if os.fork() == 0:
        work(830000)  # after a plain fork
        os._exit(0)
    os.wait()
    done.set()
