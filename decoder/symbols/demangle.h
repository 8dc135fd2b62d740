/* C++ and Rust symbols as source names of bounded length. A symbol can refer to its own earlier parts, so a
 * name can double with every few bytes of it. */
#ifndef DECODER_SYMBOLS_DEMANGLE_H
#define DECODER_SYMBOLS_DEMANGLE_H

enum { DEMANGLE_MAX_BYTES = 16 << 10 };

/* NULL if it is no such symbol; the caller frees the rest. A name past the limit loses its arguments, and
 * gets a hash of the symbol that keeps it apart from others: "std::vector<...>::push_back(...
 * #5f0e2c1a9b3d)". */
char *demangle_symbol(const char *symbol);

#endif
