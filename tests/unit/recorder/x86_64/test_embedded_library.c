#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "preload/rewrite/instructions/embedded_library.h"

extern uint8_t zydis_image[];

static void test_import_that_is_not_provided_is_refused_by_name(void **state)
{
    (void)state;
    struct embedded_library library = {.image = zydis_image};
    const char *failure = embedded_library_link(&library);
    assert_non_null(failure);
    assert_non_null(strstr(failure, "does not provide"));

    const struct embedded_import provided = {library.culprit, memcpy};
    library = (struct embedded_library){.image = zydis_image, .imports = &provided, .import_count = 1};
    assert_non_null(embedded_library_link(&library));
    assert_true(*library.culprit && *provided.name);
    assert_string_not_equal(library.culprit, provided.name);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_import_that_is_not_provided_is_refused_by_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
