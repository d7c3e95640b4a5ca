#include "report/format.h"

extern const struct at_format at_text_format, at_csv_format, at_json_format, at_jsonl_format,
    at_html_format, at_markdown_format;

const struct at_format *const at_formats[] = {
    &at_text_format,     &at_csv_format, &at_json_format, &at_jsonl_format, &at_html_format,
    &at_markdown_format, NULL,
};
