/* Member functions, base classes, and a vector of objects. */
#include <vector>

#include "objects.h"

namespace shop {

struct Counted {
    virtual long cost() const = 0;
    long uses = 0;
};

struct Linked {
    struct Order *next = nullptr;
};

struct Line {
    int quantity, price;
    long product;
};

struct Order : Counted, Linked {
    long cost() const override;
    long discount = 1;
    std::vector<Line> lines;
};

APART long Order::cost() const
{
    long sum = 0;
    for (const Line &line : lines)
        sum += line.quantity * line.price;
    return sum - discount;
}

APART long total(Order *order)
{
    long sum = 0;
    for (; order; order = order->next) {
        order->uses++;
        sum += order->cost() + order->lines[order->uses].product;
    }
    return sum;
}

} // namespace shop

int main()
{
    MEMBER(struct shop::Order, uses), MEMBER(struct shop::Order, next);
    MEMBER(struct shop::Order, discount), MEMBER(struct shop::Order, lines);
    MEMBER(struct shop::Counted, uses), MEMBER(struct shop::Linked, next);
    MEMBER(struct shop::Line, quantity), MEMBER(struct shop::Line, price);
    MEMBER(struct shop::Line, product);
    printf("member\tstruct shop::Order\t_vptr\t0\t8\n");
 printf("member\tstruct shop::Counted\t_vptr\t0\t8\n");
    shop::Order *orders = nullptr;
    for (int i = 0; i < 8; i++) {
        shop::Order *order = OBJECTS(struct shop::Order, new shop::Order, 1);
        OBJECTS(struct shop::Counted, static_cast<shop::Counted *>(order), 1);
        OBJECTS(struct shop::Linked, static_cast<shop::Linked *>(order), 1)->next = orders;
        order->lines.resize(12);
        OBJECTS(struct shop::Line, order->lines.data(), 12);
        orders = order;
    }
    return shop::total(orders) + shop::total(orders) > 0;
}
