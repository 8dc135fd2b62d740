/* AddressSanitizer's library ends a program in which it is not the first one, though it works well behind
 * this one. An option turns that check off. */
#ifndef PRELOAD_SANITIZER_LINK_ORDER_H
#define PRELOAD_SANITIZER_LINK_ORDER_H

#define LINK_ORDER_OPTION "verify_asan_link_order=0"

#endif
