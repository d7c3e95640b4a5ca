#include "support/short_names.h"

#include "harness.h"

static const char find[] = "std::__detail::_Map_base<int, std::pair<int const, std::vector<int, "
                           "std::allocator<int> > > >::find";

static const struct shortening {
    const char *name;
    size_t width;
    const char *wanted;
} shortenings[] = {
    {find, 200, find},
    {find, 80, "std::__detail::_Map_base<int, std::pair<int const, std::vector<...> > >::find"},
    {find, 60, "std::__detail::_Map_base<int, std::pair<...> >::find"},
    {find, 50, "std::__detail::_Map_base<int, pair<...> >::find"},
    {find, 40, "std::__detail::_Map_base<...>::find"},
    {find, 30, "...::_Map_base<...>::find"},
    {find, 0, "...::find"},
    {"a_plain_function_with_a_long_name.part.0", 10, "a_plain_function_with_a_long_name.part.0"},
    {"logging::operator<< <std::pair<int, int> >+0x14", 0, "...::operator<< <...>+0x14"},
    {"Pointer<std::pair<int, int> >::operator->", 26, "Pointer<...>::operator->"},
    {"Version<long, long>::operator<=>", 26, "Version<...>::operator<=>"},
    {"network::Address::operator std::string", 0, "...::operator std::string"},
    {"storage::(anonymous namespace)::flush", 34, "...::(anonymous namespace)::flush"},
    {"storage::scan(std::string const&)::{lambda(long, long)#1}::operator()", 50,
     "storage::scan(...)::{lambda(...)#1}::operator()"},
    {"storage::scan(int)::{lambda(int)#1}::operator()", 0, "...::{lambda(int)#1}::operator()"},
    {"storage::Table<long, long>::scan(int) [clone .cold]", 0, "...::scan(int) [clone .cold]"},
    {"<alloc::vec::Vec<alloc::string::String> as core::ops::drop::Drop>::drop", 0,
     "<Vec<...> as Drop>::drop"},
    {"serde_json::de::{impl#0}::parse::{closure#1}", 0, "...::{impl#0}::parse::{closure#1}"},
    {"core::ptr::drop_in_place::<fn(u8) -> alloc::string::String>", 0, "...::drop_in_place::<...>"},
    {"Flag<((3)>(2)), long>::test", 16, "Flag<...>::test"},
};

TEST(a_name_loses_its_arguments_and_then_its_scopes)
{
    for (size_t i = 0; i < AT_COUNT(shortenings); i++) {
        AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
        at_append_short_name(&text, shortenings[i].name, shortenings[i].width);
        ck_assert_str_eq(at_buffer_string(&text), shortenings[i].wanted);
    }
}

TEST(a_name_is_selected_as_it_is_shown_at_any_width)
{
    for (size_t i = 0; i < AT_COUNT(shortenings); i++) {
        const char *name = shortenings[i].name;
        for (size_t width = 0; width <= strlen(name); width++) {
            AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
            at_append_short_name(&text, name, width);
            ck_assert_msg(at_name_matches(at_buffer_string(&text), name), "%s", text.data);
        }
    }
}

TEST(unbalanced_brackets_are_only_text)
{
    const char *const names[] = {"a<b<c::d", "a>b>::c", "((a::b", "a::", "::", "<", "{a::b<c}>"};
    for (size_t i = 0; i < AT_COUNT(names); i++) {
        ck_assert_uint_le(at_shortest_name_length(names[i]), strlen(names[i]));
        ck_assert(at_name_matches("*", names[i]));
        ck_assert(!at_name_matches(names[i], "other"));
    }
}

TEST(patterns_select_what_they_say_and_no_more)
{
    static const struct {
        const char *pattern, *name;
        bool matches;
    } cases[] = {
        {"std::__detail::_Map_base::find", find, true},
        {"find", find, false},
        {"std::__detail::_Map_base<long>::find", find, false},
        {"*::find", find, true},
        {"std::*::fin?", find, true},
        {"*::fin", find, false},
        {"parse", "parse_all", false},
        {"parse_[a-c]ll", "parse_all", true},
        {"parse_[!a]ll", "parse_all", false},
        {"Iterator::operator*", "Iterator<int>::operator*", true},
        {"Iterator::operator*", "Iterator<int>::operator++", false},
        {"Iterator::operator*", "Iterator<int>::operator*=", false},
        {"*::operator[]", "Map<int>::operator[]", true},
        {"operator<", "operator<< <int>", false},
        {"operator<", "operator< <int>", true},
        {"operator<<", "operator<< <int>", true},
        {"copy<char*>", "copy<char const*>", false},
        {"copy<*>", "copy<char const*>", true},
        {"copy<Item>", "copy<other::Item>", true},
        {"copy<one::Item>", "copy<other::Item>", false},
        {"name", "name[abi:cxx11]", true},
        {"[irq]", "i", false},
        {"parse(int) const", "parse", false},
        {"parse (a.c)", "parse", false},
        {"parse at 0x10", "parse", false},
        {"scan(int)::{lambda()#1}::operator()", "scan", false},
    };
    for (size_t i = 0; i < AT_COUNT(cases); i++)
        ck_assert_msg(at_name_matches(cases[i].pattern, cases[i].name) == cases[i].matches,
                      "%s against %s", cases[i].pattern, cases[i].name);
}
