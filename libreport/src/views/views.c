#include "report/view.h"

extern const struct at_view at_branch_view, at_memory_view, at_sharing_view, at_call_view,
    at_operation_view;

const struct at_view *const at_views[] = {&at_branch_view,  &at_operation_view, &at_memory_view,
                                          &at_sharing_view, &at_call_view,      NULL};
