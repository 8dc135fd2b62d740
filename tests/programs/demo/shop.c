/* A shop's order loop with a cache that fills, receipts that come and go, and one slow leak. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { ORDERS = 200000, PRODUCTS = 4000, DESCRIPTION_SIZE = 2048, RECEIPT_SIZE = 400 };

static char *descriptions[PRODUCTS];

static void *checked_malloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

static const char *describe(unsigned product)
{
    if (!descriptions[product]) {
        descriptions[product] = checked_malloc(DESCRIPTION_SIZE);
        snprintf(descriptions[product], DESCRIPTION_SIZE, "product %u", product);
    }
    return descriptions[product];
}

static int redeem_coupon(unsigned order)
{
    char *coupon = checked_malloc(48); /* the leak */
    snprintf(coupon, 48, "SAVE-%u", order);
    if (order % 50 == 0)
        return 0;
    int discount = (int)strlen(coupon);
    free(coupon);
    return discount;
}

static void refund(unsigned order)
{
    fprintf(stderr, "order %u refunded\n", order);
}

static long take_order(unsigned order)
{
    char *receipt = checked_malloc(RECEIPT_SIZE);
    long price = snprintf(receipt, RECEIPT_SIZE, "%u: %s", order, describe(order * 7 % PRODUCTS));
    if (order % 5 == 0)
        price -= redeem_coupon(order);
    if (price < 0)
        refund(order);
    free(receipt);
    return price;
}

int main(void)
{
    long takings = 0;
    for (unsigned order = 0; order < ORDERS; order++) {
        takings += take_order(order);
        if (order % 500 == 0)
            usleep(2000);
    }
    for (unsigned product = 0; product < PRODUCTS; product++)
        free(descriptions[product]);
    printf("%d orders, takings %ld\n", ORDERS, takings);
    return 0;
}
