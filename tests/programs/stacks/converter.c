/* The C library loads a converter while it holds the lock that multibyte functions take at their first use.
 */
#include <iconv.h>
#include <locale.h>
#include <stdio.h>

int main(void)
{
    setlocale(LC_ALL, "C.UTF-8");
    printf("%d\n", iconv_open("UTF-16", "UTF-8") != (iconv_t)-1);
    return 0;
}
