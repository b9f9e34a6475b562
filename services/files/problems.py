"""All that reading a file can report, by code. The page words the same codes in `phrases/files.js`.

A code starts with the option that mends it, if there is one: field, time, year, state, format or encoding.
"""

from shengci.core.errors import ShengciError

_AS_DICTIONARY = ". If it is one, head its words with `term`, or give `lexicon import` its --format or a --field"

MESSAGES = {
    "encoding": "this is not text, or is UTF-16 with no byte order mark; for that, --encoding utf-16-le",
    "encoding_bytes": "line {0} has bytes that are not {1}; mend them, or name the file's encoding with --encoding",
    "encoding_unclear": "this is not plainly UTF-8, GBK or UTF-16; name its encoding, as in --encoding big5",
    "encoding_unknown": "there is no encoding {0!r}; try utf-8, gbk, big5 or utf-16",
    "encoding_wrong": "this is not {0}; leave out --encoding, or name another",
    "garbled": "words such as {0!r} are UTF-8 that was once read in a wrong encoding; use the original file",
    "file_size": "over {0} MB, the most for this kind of file; split it, or save a workbook as CSV",
    "gzip_damaged": "the gzip data is damaged ({0}); copy the file again",
    "workbook_damaged": "this is no workbook that can be read ({0}); delete any stray cells far from the table, "
    "or save it as CSV. If it is a zip archive, unpack it",
    "page_unreadable": "{0}; save its text instead",
    "json_broken": "the JSON is broken or ends early at line {0}; mend it",
    "json_size": "the JSON at line {0} is broken, nested too deeply, or one value of over {1} MB; mend or split it",
    "json_arrays": "more than one of its arrays holds texts; save the one to read by itself",
    "too_wide": "it has {0:,} columns, and a table may have {1:,}; keep only those to read",
    "line_long": "line {0} is over {1:,} characters; split it",
    "field": "no column among {0} holds text; name one with --field (text_field), by its name or number",
    "field_absent": "there is no column {0!r} among {1}; name another with --field, by its name or number",
    "field_choice": "each of the columns {0} could be the text; choose one or more with --field (text_field)",
    "field_term": "there is no term column that stands out among {0}; choose with `lexicon import --field`{1}",
    "field_header": "the first row, {0}, may be a header; if it is, name the terms' column with `lexicon import "
    "--field`, and if not, add --format weights",
    "state_unclear": "line {0} has {1!r} under {2!r}, which may mean on or off; write 启用 or 停用 there, "
    "or read every row with --state-field none",
    "state_unheaded": "line {0} says {1!r}, which may be its state; save the file as CSV with the columns `term` and "
    "`state`, or name its format with `lexicon import --format`",
    "web_page": "this is a web page, not a dictionary; download the file itself",
    "rime_header": "this is YAML, but no line `...` ends its header as in a Rime dictionary; give a list",
    "rime_empty": "this Rime file has no words of its own; import the tables that it lists",
    "term_missing": "item {0} has no term, or a term, type or spelling that is not text; mend it",
    "format_mixed": "most lines hold no term, such as line {0}, {1!r}: {2}; check the file",
    "format_parts": "this is no dictionary: its lines have several parts, as {0!r} has, and the later ones are no "
    "counts or types" + _AS_DICTIONARY,
    "format_escapes": "this is no dictionary: it holds escapes or a wrong encoding, such as {0!r}" + _AS_DICTIONARY,
    "format_tags": "this is no dictionary: it has tags such as {0!r} first, where the words belong" + _AS_DICTIONARY,
    "format_texts": "this is no dictionary: it holds texts such as {0!r}, not words (`shengci mine` finds the words in "
    "texts)" + _AS_DICTIONARY,
    "format_numbers": "this is no dictionary: it holds numbers or signs such as {0!r}, not words" + _AS_DICTIONARY,
    # These are said of one row. For the page, its line goes before their values.
    "row_quote": "a quote is opened and never closed; close it",
    "row_cells": "{0} cells under {1} columns; quote a text with a delimiter",
    "encoding_row": "bytes that are not {0}; mend them, or name the file's encoding with --encoding",
    # After these the reading goes on.
    "rows_above": "the table starts at line {0}, so the {1} above it went unread",
    "row_units": "line {0} holds units or more names for the columns, so it went unread",
    "row_footer": "line {0} holds a total or a closing note, {1!r}, so it went unread",
    "sheets_unread": "these sheets lack the column and went unread: {0}; head them alike, or save each by itself",
    "column_absent": "there is no column {0!r}, so it went unread",
    "field_unread": "there is prose in {0} too, which went unread; repeat --field for each column to read",
    "field_tabs": "tabs cut its lines into {0} parts, and each line was read whole; to read one part, give its number "
    "with --field (text_field)",
    "field_first_row": "no header was found, so {0!r} is read as a term; if that row is a header, name the terms' "
    "column with `lexicon import --field`",
    "time_choice": "each of the columns {0} could be the time, so none was read; choose with --ts-field (ts_field)",
    "time_unread": "times such as {1!r} ({0:,} in all) cannot be read, so their texts have no date; see --ts-field",
    "time_relative": "times such as {1!r} ({0:,} in all) do not say which day that was, so their texts have no date",
    "date_order": "in dates such as {1!r} ({0:,} in all) day and month are unclear, so their texts have no date; "
    "give --date-order dmy, mdy or ymd",
    "year_unknown": "dates such as {1!r} ({0:,} in all) have no year, so their texts have no date; give it with --year",
    "year_assumed": "dates with no year are read as {0}, since the last year that is spelt out is {1}; see --year",
    "count_choice": "each of the columns {0} could be the count, so none was read; choose with --count-field",
    "format_pinyin": "what follows the words reads as pinyin, so it is no type; `--format` would keep it",
}


def problem(code: str, *values: object) -> ShengciError:
    """Its message is the cause alone, without the file's name."""
    return ShengciError(MESSAGES[code].format(*values), code=code, values=values)
