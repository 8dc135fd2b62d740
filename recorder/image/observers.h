/* Calls every IMAGE_OBSERVER. Block signals first. */
#ifndef RECORDER_IMAGE_OBSERVERS_H
#define RECORDER_IMAGE_OBSERVERS_H

#include "recorder/image/image.h"

extern INTERNAL const struct image_observer __start_image_observers[] __attribute__((weak));
extern INTERNAL const struct image_observer __stop_image_observers[] __attribute__((weak));

#define OBSERVERS_CALL(member, ...)                                           \
    do {                                                                      \
        image_hide_begin();                                                   \
        for (const struct image_observer *observer = __start_image_observers; \
             observer < __stop_image_observers; observer++)                   \
            if (observer->member)                                             \
                observer->member(__VA_ARGS__);                                \
        image_hide_end();                                                     \
    } while (0)

#endif
