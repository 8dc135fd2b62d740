/* Records what Python asks of its own allocators, so that pymalloc's small blocks are seen. What those take
 * from malloc or mmap is hidden: it is the same block, or an arena that holds it. */
#ifndef PRELOAD_SCRIPT_PYTHON_ALLOCATOR_H
#define PRELOAD_SCRIPT_PYTHON_ALLOCATOR_H

/* Other threads may be allocating during these, and may stay in our functions for any time afterwards. */

/* Does nothing where ours are in place, so it can be repeated when Python may have reset its allocators. */
void python_allocator_wrap(void);

/* Ours stay where another hook has come to call them. */
void python_allocator_unwrap(void);

/* At the interpreter's load. Has sys._debugmallocstats and PYTHONMALLOCSTATS print what they would without
 * us. */
void python_allocator_keep_statistics(void);

/* When the interpreter has been unloaded. */
void python_allocator_forget(void);

#endif
