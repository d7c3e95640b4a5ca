// A small order book that leans on the standard library, as real C++ does.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <unordered_map>
#include <vector>

struct Order {
    unsigned customer, price;
};

struct Fee {
    virtual ~Fee() = default;
    virtual unsigned on(const Order &order) const = 0;
};

struct FlatFee : Fee {
    unsigned on(const Order &) const override { return 3; }
};

struct ShareFee : Fee {
    unsigned on(const Order &order) const override { return order.price / 64; }
};

using Limits = std::unordered_map<unsigned, unsigned>;

static unsigned draw()
{
    static unsigned long state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return state >> 33;
}

__attribute__((noinline)) unsigned count_known(const std::vector<Order> &orders, const Limits &limits)
{
    unsigned known = 0;
    for (const Order &order : orders)
        known += limits.find(order.customer) != limits.end(); // @planted
    return known;
}

volatile unsigned sink;

// Two overloads, of which only the first is hard to predict.
__attribute__((noinline)) void parse(unsigned number)
{
    if (number & 1)
        sink = number;
}

__attribute__((noinline)) void parse(const Order &order)
{
    if (order.price)
        sink = order.price;
}

int main()
{
    std::vector<Order> orders(1500);
    Limits limits;
    std::unique_ptr<Fee> fees[] = {std::make_unique<FlatFee>(), std::make_unique<ShareFee>()};
    for (unsigned i = 0; i < 500; i++)
        limits[draw() % 2000] = i;
    unsigned total = 0;
    for (int round = 0; round < 12; round++) {
        for (Order &order : orders)
            order = {draw() % 2000, draw() % 1000 + 1};
        total += count_known(orders, limits);
    }
    std::sort(orders.begin(), orders.begin() + 400, [](const Order &a, const Order &b) {
        if (a.price / 100 != b.price / 100) // @comparator
            return a.price < b.price;
        return a.customer < b.customer;
    });
    for (const Order &order : orders) {
        total += fees[order.price & 1]->on(order);
        parse(order.customer);
        parse(order);
    }
    std::printf("%u\n", total);
}
