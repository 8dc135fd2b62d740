/* Whose a file of Python code is, by its path alone. */
#ifndef RECORDER_BASE_PYTHON_PATH_H
#define RECORDER_BASE_PYTHON_PATH_H

enum python_path_kind {
    PYTHON_PATH_STANDARD,
    PYTHON_PATH_TEXT, /* "<string>": the program of `python -c`, or code that a library has made up */
    PYTHON_PATH_PACKAGE,
    PYTHON_PATH_OWN
};

enum python_path_kind python_path_kind_of(const char *path);

#endif
