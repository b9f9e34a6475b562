export default {
  // Errors and notices from reading a file, by the server's code. See services/files/problems.py.
  "error column_absent": ["没有“{0}”这一列，所以没有读取。", "There is no column “{0}”, so it went unread."],
  "error count_choice": [
    "这些列都可能是次数：{0}。目前都没有读取。",
    "Each of these columns could be the count: {0}. None is read.",
  ],
  "error date_order": [
    "有 {0} 个日期分不清日和月，如“{1}”。请选择日期顺序，否则这些文本没有日期。",
    "Dates such as “{1}”, whose day and month are unclear: {0}. Choose their order, or their texts have no date.",
  ],
  "error encoding": [
    "这不是文本文件，或是没有字节序标记的 UTF-16。请在“编码”中选择一种，或另存为 UTF-8。",
    "This is not text, or is UTF-16 with no byte order mark. Choose an Encoding, or save the file as UTF-8.",
  ],
  "error encoding_bytes": [
    "第 {0} 行有不属于 {1} 的字节。请修正该行，或在“编码”中另选一种。",
    "Line {0} has bytes that are not {1}. Mend it, or choose another Encoding.",
  ],
  "error encoding_row": [
    "第 {0} 行有不属于 {1} 的字节。请修正该行，或在“编码”中另选一种。",
    "Line {0} has bytes that are not {1}. Mend it, or choose another Encoding.",
  ],
  "error encoding_unclear": [
    "无法确定文件的编码。请在“编码”中选择一种，如 Big5。",
    "The file's encoding is unclear. Choose one under Encoding, such as Big5.",
  ],
  "error encoding_unknown": ["没有名为 {0} 的编码。", "There is no encoding called {0}."],
  "error encoding_wrong": [
    "文件的编码不是 {0}。请在“编码”中另选一种。",
    "The file is not in {0}. Choose another Encoding.",
  ],
  "error field": [
    "这些列里没有找到文本：{0}。请选择要读的列。",
    "None of these columns holds text: {0}. Choose the one to read.",
  ],
  "error field_absent": ["没有“{0}”这一列。现有的列：{1}。", "There is no column “{0}”. The columns are {1}."],
  "error field_choice": [
    "这些列都可能是文本：{0}。请选择一列或几列。",
    "Each of these columns could be the text: {0}. Choose one or more.",
  ],
  "error field_header": [
    "第一行（{0}）可能是表头。如果是，请在文件里把词语那一列的表头改为“词语”；如果不是，请把“格式”选为 weights。",
    "The first row ({0}) may be a header. If so, call its column of terms “term”. If not, choose the Format weights.",
  ],
  "error field_row": [
    "第 {0} 行无法确定哪个字段是文本：{1}。请选择要读的字段。",
    "In line {0} it is unclear which field is the text: {1}. Choose the one to read.",
  ],
  "error field_term": [
    "无法确定哪一列是词语：{0}。请选择一列。",
    "It is unclear which column holds the terms: {0}. Choose one.",
  ],
  "error field_first_row": [
    "没有找到表头，所以“{0}”被当作词语。如果这一行是表头，请先把词语列的表头改为 term。",
    "No header was found, so “{0}” is read as a term. If that row is a header, first rename the terms' column to term.",
  ],
  "error field_tabs": [
    "每行被制表符分成 {0} 段，现在按整行读取。如果只要其中一列，请把文件改名为 .tsv。",
    "Tabs cut each line into {0} parts, and each line is read whole. To read one column, rename the file to .tsv.",
  ],
  "error field_unread": [
    "{0} 里也有成句的文字，但没有读取。如有需要，请把它也选为文本。",
    "{0} holds prose too, and is not read. If you want it, choose it as text too.",
  ],
  "error file": [
    "无法读取这个文件，它可能已损坏或格式不受支持。",
    "The file cannot be read. It may be damaged, or of another kind.",
  ],
  "error file_size": [
    "这类文件最大 {0} MB。请拆分，或将工作簿另存为 CSV。",
    "A file of this kind may have {0} MB. Split it, or save a workbook as CSV.",
  ],
  "error format_escapes": [
    "这不像词典：里面是“{0}”这样的转义符或乱码。如果确实是，请指定“格式”。",
    "It holds escapes such as “{0}”. If it is a dictionary, choose its Format.",
  ],
  "error format_mixed": [
    "多数行里没有词语，如第 {0} 行“{1}”。请检查文件，或指定“格式”。",
    "Most lines hold no term, such as line {0}, “{1}”. Check the file, or choose its Format.",
  ],
  "error format_numbers": [
    "这不像词典：里面是“{0}”这样的数字或符号。如果确实是，请指定“格式”。",
    "It holds numbers or signs such as “{0}”. If it is a dictionary, choose its Format.",
  ],
  "error format_parts": [
    "这不像词典：每行有几部分，如“{0}”，而后面的不是词频或类型。如果确实是，请指定“格式”。",
    "Its lines have several parts, as “{0}” has, that are no counts or types. If it is a dictionary, choose its Format.",
  ],
  "error format_pinyin": [
    "词语后面的内容像是拼音，没有当作类型。指定“格式”可以保留。",
    "What follows the words reads as pinyin, so it is no type. Choose a Format to keep it.",
  ],
  "error format_tags": [
    "这不像词典：行首应是词语，却是“{0}”这样的标签。如果确实是，请指定“格式”。",
    "Its lines start with tags such as “{0}”, not words. If it is a dictionary, choose its Format.",
  ],
  "error format_texts": [
    "这不像词典：里面是“{0}”这样的文本，而不是词语。如果确实是，请指定“格式”。",
    "It holds texts such as “{0}”, not words. If it is a dictionary, choose its Format.",
  ],
  "error garbled": [
    "“{0}”等词语是乱码：文件曾被按错误的编码保存。请使用原始文件。",
    "Words such as “{0}” are garbled: the file was once saved in a wrong encoding. Use the original.",
  ],
  "error gzip_damaged": [
    "压缩文件已损坏或不完整，请重新复制。",
    "The gzip file is damaged or cut short. Copy it again.",
  ],
  "error json_arrays": [
    "文件里有多个含文本的数组，请把要读的那个单独保存。",
    "Several of its arrays hold texts. Save the one to read by itself.",
  ],
  "error json_broken": [
    "JSON 在第 {0} 行有误或提前结束，请修正。",
    "The JSON is broken or ends early at line {0}. Mend it.",
  ],
  "error json_size": [
    "第 {0} 行的 JSON 有误、嵌套太深，或单个值超过 {1} MB。请修正或拆分。",
    "The JSON at line {0} is broken, nested too deeply, or one value of over {1} MB. Mend or split it.",
  ],
  "error line_long": ["第 {0} 行超过 {1} 个字符，请拆分。", "Line {0} is over {1} characters. Split it."],
  "error no_text": ["文件里没有文本。", "The file holds no text."],
  "error packed": ["请先解压，或另存为 CSV。", "Unpack the file first, or save it as CSV."],
  "error page_unreadable": [
    "网页太大或层级太深，无法读取。请只保存其中的文字。",
    "The web page is too large or too deeply nested. Save only its text.",
  ],
  "error rime_empty": [
    "这个 Rime 文件本身没有词语，请导入它列出的码表。",
    "This Rime file has no words of its own. Import the tables that it lists.",
  ],
  "error rime_header": [
    "这是 YAML，但不是 Rime 词典。请提供词语列表。",
    "This is YAML, but no Rime dictionary. Give a list of words.",
  ],
  "error row_cells": [
    "第 {0} 行有 {1} 格，但表格只有 {2} 列。含分隔符的文字须加引号。",
    "Line {0} has {1} cells under {2} columns. Put quotes around text that holds a delimiter.",
  ],
  "error row_count": ["第 {0} 行的次数 {1} 不是整数。", "The count in line {0}, {1}, is no whole number."],
  "error row_footer": [
    "第 {0} 行“{1}”是合计或表尾说明，没有读取。",
    "Line {0}, “{1}”, is a total or a closing note, and went unread.",
  ],
  "error row_json": ["第 {0} 行的 JSON 有误。", "The JSON in line {0} is broken."],
  "error row_long": ["第 {0} 行超过 {1} 字节，请拆分。", "Line {0} is over {1} bytes. Split it."],
  "error row_not_text": [
    "第 {0} 行的文本不是字符串，或含有残缺的字符。",
    "The text of line {0} is no string, or holds half a character.",
  ],
  "error row_quote": ["第 {0} 行的引号没有闭合。", "A quote in line {0} is never closed."],
  "error row_time": [
    "第 {0} 行的 {1} 不是可以识别的时间。请写成 2026-01-05 08:00 这样。",
    "Line {0} has {1}, which is no time. Write it as in 2026-01-05 08:00.",
  ],
  "error row_units": [
    "第 {0} 行是单位或第二行表头，没有读取。",
    "Line {0} holds units or more headings, and went unread.",
  ],
  "error row_unreadable": ["第 {0} 行无法读取：{1}", "Line {0} cannot be read: {1}"],
  "error rows_above": [
    "表格从第 {0} 行开始，上面的 {1} 行没有读取。",
    "The table starts at line {0}. The {1} above it went unread.",
  ],
  "error sheets_unread": [
    "这些工作表没有要读的列，没有读取：{0}。请统一表头，或把它们分别另存。",
    "These sheets lack the column, and went unread: {0}. Head them alike, or save each by itself.",
  ],
  "error state_unclear": [
    "第 {0} 行“{2}”一列是“{1}”，无法确定是启用还是停用。请改写为“启用”或“停用”，或不读状态列。",
    "Line {0} has “{1}” under “{2}”, which may mean on or off. Write 启用 or 停用, or read no state column.",
  ],
  "error state_unheaded": [
    "第 {0} 行的“{1}”可能是状态。请另存为带“词语”和“状态”表头的 CSV，或指定“格式”。",
    "“{1}” in line {0} may be a state. Save it as CSV with the columns term and state, or choose its Format.",
  ],
  "error term_missing": [
    "第 {0} 项没有词语，或其词语、类型、写法不是文字。请修正。",
    "Item {0} has no term, or a term, type or spelling that is not text. Mend it.",
  ],
  "error time_choice": [
    "这些列都可能是时间：{0}。目前都没有读取，请选择一列。",
    "Each of these columns could be the time: {0}. None is read until you choose.",
  ],
  "error time_relative": [
    "有 {0} 个相对时间，如“{1}”，无法知道是哪一天。这些文本会保留，但没有日期。",
    "Times such as “{1}”, which do not say on which day they were written: {0}. Their texts are kept with no date.",
  ],
  "error time_unread": [
    "有 {0} 个时间无法识别，如“{1}”。这些文本会保留，但没有日期。",
    "Times that cannot be read, such as “{1}”: {0}. Their texts are kept with no date.",
  ],
  "error too_large": ["文件超过 {0} MB，请拆分后再试。", "The file is over {0} MB. Split it."],
  "error too_wide": [
    "表格有 {0} 列，最多允许 {1} 列。请只保留要读的列。",
    "The table has {0} columns, and may have {1}. Keep only those to read.",
  ],
  "error web_page": [
    "这是一个网页，不是词典。请下载词典文件本身。",
    "This is a web page, not a dictionary. Download the file itself.",
  ],
  "error workbook_damaged": [
    "无法读取这个工作簿（{0}）。请删除远离表格的零散单元格，或另存为 CSV；若是 zip 压缩包，请先解压。",
    "The workbook cannot be read ({0}). Delete stray cells far from the table, or save it as CSV. Unpack a zip.",
  ],
  "error year_assumed": [
    "文件里写明的最后一年是 {1} 年，所以没有年份的日期按 {0} 年读取。如不对，请填写年份。",
    "Dates with no year are read as {0}, since the last year that is spelt out is {1}. If not, give the year.",
  ],
  "error year_unknown": [
    "有 {0} 个日期没有年份，如“{1}”。请填写年份，否则这些文本没有日期。",
    "Dates with no year, such as “{1}”: {0}. Give the year, or their texts have no date.",
  ],
};
